"""A support desk in the OpenAI Agents SDK: python with_agents_sdk.py "When do gifts expire?" """

import asyncio
import os
import sys

from handbook import search_handbook
from pydantic import BaseModel

from agents import Agent, Runner, function_tool

MODEL = os.environ.get("MODEL", "gpt-4o-mini")


class Reply(BaseModel):
    text: str


researcher = Agent(
    name="researcher",
    instructions="You are the researcher. Search the handbook, then say what it says.",
    tools=[function_tool(search_handbook)],
    model=MODEL,
)
writer = Agent(
    name="writer",
    instructions="You are the writer. Answer the customer in one sentence.",
    model=MODEL,
)
editor = Agent(
    name="editor",
    instructions="You are the editor. Give the final answer in one short sentence.",
    output_type=Reply,
    model=MODEL,
)


async def main(question: str) -> None:
    notes = await Runner.run(researcher, question)
    draft = await Runner.run(
        writer, "Write the reply.", previous_response_id=notes.last_response_id
    )
    final = Runner.run_streamed(editor, "Edit it.", previous_response_id=draft.last_response_id)
    async for _ in final.stream_events():
        pass
    print(final.final_output.text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
