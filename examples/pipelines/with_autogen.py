"""A support desk in AutoGen: python with_autogen.py "What does standard shipping cost?" """

import asyncio
import os
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from handbook import search_handbook


async def main(question: str) -> None:
    client = OpenAIChatCompletionClient(model=os.environ.get("MODEL", "gpt-4o-mini"))
    researcher = AssistantAgent(
        "researcher",
        client,
        system_message="You are the researcher. Search the handbook, then say what it says.",
        tools=[search_handbook],
        reflect_on_tool_use=True,
    )
    writer = AssistantAgent(
        "writer",
        client,
        system_message="You are the writer. Answer the customer in one sentence.",
        model_client_stream=True,
    )
    editor = AssistantAgent(
        "editor",
        client,
        system_message="You are the editor. Give the final answer in one short sentence.",
    )
    team = RoundRobinGroupChat([researcher, writer, editor], max_turns=3)
    result = await team.run(task=question)
    await client.close()
    print(result.messages[-1].to_text())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
