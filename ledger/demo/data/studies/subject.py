"""A simulated subject. It detects and rewrites nothing, and only draws synthetic scores and text at known rates."""

import json
import random
import sys
from typing import Any

RATES = {"detected": 0.85, "false_positive": 0.02, "cleared": 0.6, "lowered": 0.8, "preserved": 0.97, "error_rate": 0.0}
THRESHOLD = 4.0
SENTENCES = {
    "Latin": ("Synthetic note {}: 1,250 boxes, see {}.", "See {1} on the 1,250 boxes of synthetic note {0}."),
    "Arabic": ("نص اصطناعي {}: ١٢٥٠ صندوقا، انظر {}", "انظر {1} عن 1250 صندوقا في نص اصطناعي {0}"),
    "Devanagari": ("कृत्रिम पाठ {}: १२५० डिब्बे, देखें {}।", "{1} पर कृत्रिम पाठ {0} के 1,250 डिब्बे देखें।"),
    "Han": ("合成文本{}：一千二百五十箱，见{}。", "见{1}了解合成文本{0}的1250箱。"),
}
URL = "https://example.org/notes"


def answer(request: dict[str, Any]) -> dict[str, Any]:
    draw = random.Random(request["seed"])
    rates = RATES | (request["configuration"] or {})
    original, reworded = SENTENCES.get((request["language"] or "").split("-")[-1], SENTENCES["Latin"])

    def happens(event: str) -> bool:
        return bool(draw.random() < rates[event])

    def score(detected: bool) -> float:
        return round(THRESHOLD + draw.uniform(0.5, 4) * (1 if detected else -1), 1)

    if request["kind"] == "fixture":
        return {"score": score("marked" in request["original"])}
    if happens("error_rate"):
        return {"error": "a simulated failure"}
    if request["kind"] == "positive":
        return {"text": original.format(request["sample"], URL), "score": score(happens("detected"))}
    if request["kind"] == "negative":
        return {"scores": {scheme: score(happens("false_positive")) for scheme in request["schemes"]}}
    before, luck = request["original_score"], draw.random()
    if request["attack"].endswith("control"):
        return {"text": request["original"], "score": before, "similarity": 1.0}
    after = score(False) if luck < rates["cleared"] else before + (-0.25 if luck < rates["lowered"] else 0.25)
    text = reworded.format(request["sample"], URL if happens("preserved") else "")
    return {"attempts": [{"text": text, "score": after, "similarity": round(draw.uniform(0.8, 1), 3)}]}


if __name__ == "__main__":
    # A line for a line, so that it serves as a command for each trial and as a --worker.
    for request in map(json.loads, sys.stdin.buffer):
        print(json.dumps({"trial": request.get("trial")} | answer(request)), flush=True)
