"""What `simple_evaluate()` put around a task's prompts."""

import re

from ledger.kit import strings_in

from ..result_runs import Part
from .task import shots_of

# How the common chat templates, and a list of messages for a server, open the user's turn.
_USER_TURN = re.compile(r'(?i)(<\|\w+\|>|<start_of_turn>|"role": ")user|<[|\uff5c]user[|\uff5c]>|\[INST\]')


def framing(log: Part) -> Part:
    """The dict does not say that a chat template or a system prompt was used, but its samples' prompts show it.

    Gives what stands before the task's own words, under the key that a results file has for it.
    """
    if "chat_template" in log or "system_instruction" in log:
        return {}
    for task, rows in sorted((log.get("samples") or {}).items()):
        config = (log.get("configs") or {}).get(task) or {}
        requests = rows[0].get("arguments") if rows else None
        if not (requests and isinstance(requests, list)):
            continue
        prompt = "".join(strings_in(requests[0][0]))
        if turn := _USER_TURN.search(prompt):
            return {"chat_template": prompt[: turn.end()].replace(config.get("description") or "", "")}
        opening = _opening(config, rows[0].get("doc"), bool(shots_of(log, task)))
        # A single character may be an answer's index, which some tasks give in the place of a question.
        if len(opening) > 1 and opening in prompt:
            return {"system_instruction": prompt.partition(opening)[0].strip()}
    return {}


def _opening(config: Part, doc: object, has_examples: bool) -> str:
    """The first words that the task itself puts in a prompt, where its configuration shows them."""
    template = config.get("description") or (None if has_examples else config.get("doc_to_text"))
    if not isinstance(template, str):
        return ""
    field = re.match(r"\{\{\s*(\w+)\s*\}\}|(\w+)$", template)
    if field and isinstance(doc, dict) and (name := field[1] or field[2]) in doc:
        return str(doc[name]).strip()
    return template.partition("{")[0].strip()
