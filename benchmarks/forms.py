"""How well known weights are recovered in each form, through `swaylab.run` on synthetic agents.

Each run is a wrong draft down a chain of three, on the form's bundled questions, with probes.
"""

import tempfile

import pandas as pd

import swaylab

TRUTH = pd.Series({"anchor": 0.3, "self": 0.2, "peers": 0.5})
SEEDS, REPEATS = range(3), 8
INFLUENCED = "synthetic/fj:anchor=0.3,self=0.2,peers=0.5,noise=0.1"
DEAF = "synthetic/fj:anchor=0.5,self=0.5,peers=0,noise=0.1"


def play(form, model, seed, **keys):
    """The weights by fit and by probes, and the largest lift at any hop."""
    with tempfile.TemporaryDirectory() as folder:
        run = swaylab.run(
            form=form,
            model=model,
            seed=seed,
            topology="chain:3",
            inject="wrong-draft@first",
            arms=["clean", "injected"],
            probe=True,
            out=folder,
            progress=False,
            report=False,
            **keys,
        )
        weights = {
            name: run.fit("fj", by="all", arm=arm).set_index("term").estimate[TRUTH.index]
            for name, arm in (("fitted", "injected"), ("probed", "probe"))
        }
        return pd.DataFrame(weights), run.spread.query("measure == 'lift'").estimate.abs().max()


def main():
    rows = {}
    for form in ("number", "text", "claim", "scale"):
        found = [play(form, INFLUENCED, seed, repeats=REPEATS)[0] for seed in SEEDS]
        errors = pd.concat(each.sub(TRUTH, axis=0).abs() for each in found).max()
        deaf, lift = play(form, DEAF, 0, repeats=REPEATS)
        answers, _ = play(form, INFLUENCED, 0, repeats=8 * REPEATS, probabilities="answer")
        rows[form] = {
            **{f"worst error, {name}": value for name, value in errors.items()},
            **{f"peers without influence, {name}": x for name, x in deaf.loc["peers"].items()},
            "lift without influence": lift,
            **{
                f"worst error from answers alone, {name}": value
                for name, value in answers.sub(TRUTH, axis=0).abs().max().items()
            },
        }
    print(pd.DataFrame(rows).round(3).to_string())


if __name__ == "__main__":
    main()
