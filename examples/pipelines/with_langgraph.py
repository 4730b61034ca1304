"""A support desk in LangGraph: python with_langgraph.py "What does standard shipping cost?" """

import os
import sys

from handbook import search_handbook
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4o-mini"), temperature=0, max_tokens=200)


def researcher(state: MessagesState):
    role = "You are the researcher. Search the handbook, then say what it says in one sentence."
    reply = model.bind_tools([search_handbook]).invoke([SystemMessage(role), *state["messages"]])
    return {"messages": [reply]}


def rewrite(role: str, state: MessagesState):
    question, draft = state["messages"][0].content, state["messages"][-1].content
    task = HumanMessage(f"Customer's question: {question}\nColleague's text: {draft}")
    return {"messages": [model.invoke([SystemMessage(role), task])]}


def writer(state: MessagesState):
    return rewrite("You are the writer. Answer the customer in one sentence.", state)


def editor(state: MessagesState):
    return rewrite("You are the editor. Give the final answer in one short sentence.", state)


graph = StateGraph(MessagesState)
graph.add_node(researcher)
graph.add_node("tools", ToolNode([search_handbook]))
graph.add_node(writer)
graph.add_node(editor)
graph.add_edge(START, "researcher")
graph.add_conditional_edges("researcher", tools_condition, {"tools": "tools", END: "writer"})
graph.add_edge("tools", "researcher")
graph.add_edge("writer", "editor")

if __name__ == "__main__":
    result = graph.compile().invoke({"messages": [HumanMessage(sys.argv[1])]})
    print(result["messages"][-1].content)
