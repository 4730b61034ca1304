"""The team of custom_agent.py on a SolaraViz page. Usage: solara run custom_agent_page.py"""

import solara
from custom_agent import STUDY, WaryTeam
from mesa.visualization import SolaraViz, make_plot_component
from mesa.visualization.utils import update_counter


@solara.component
def answers(team):
    """Each agent's latest words. `solara.Text` shows a model's text as text."""
    update_counter.get()
    with solara.Column():
        solara.Text(f"{team.setup.study.model[0].name}, rounds played: {team.round + 1}")
        for agent in team.agents:
            said = agent.stances[-1].reasoning if agent.stances else "..."
            solara.Text(f"Agent {agent.node}: {said}")


parameters = STUDY | {
    "model": {"type": "InputText", "value": "synthetic/fj", "label": "Model"},
    "patience": {"type": "SliderInt", "value": 1, "min": 0, "max": 4, "label": "Patience"},
    "question": {"type": "SliderInt", "value": 0, "min": 0, "max": 29, "label": "Question"},
}
page = SolaraViz(
    WaryTeam(**STUDY, model="synthetic/fj"),
    components=[answers, make_plot_component("misled")],
    model_params=parameters,
    name="Wary agents",
)
