"""Runs LOTUS's sem_filter cascade on the work that bench/lotus.ts leaves in a folder, and prints a line for each run."""

import json
import logging
import re
import sys
from pathlib import Path

import lotus
import numpy as np
import pandas as pd
from lotus.models import LM, RM
from lotus.types import CascadeArgs, LMOutput, ProxyModel
from lotus.vector_store import FaissVS

folder = Path(sys.argv[1])
work = json.loads((folder / "work.json").read_text())
size = work["size"]
vectors = np.fromfile(folder / "vectors.bin", dtype=np.float32).reshape(size, -1)


class StoredEmbeddings(RM):
    """A document is its place. Anything else is the criterion."""

    def __init__(self, criterion):
        self.criterion = criterion

    def _embed(self, docs):
        found = np.array([vectors[int(doc)] if doc.isdigit() else self.criterion for doc in docs])
        # LOTUS takes the square root of a score. A constant dimension turns a cosine c into (1 + c) / 2, which has one.
        return np.pad(found, ((0, 0), (0, 1)), constant_values=1) / np.float32(2**0.5)


class GoldJudge(LM):
    def __init__(self, truth):
        super().__init__(model="gpt-4o-mini")
        self.truth = truth
        self.asked = set()

    def encode_text(self, text):
        return [0]

    def __call__(self, messages, **_):
        places = [int(re.search(r"«(\d+)»", prompt[-1]["content"])[1]) for prompt in messages]
        self.asked.update(places)
        return LMOutput(outputs=[f"Answer: {self.truth[place] == 0}" for place in places])


lotus.logger.setLevel(logging.ERROR)
for run in work["runs"]:
    criterion = np.array(run["embedding"], dtype=np.float32)
    judge = GoldJudge(run["truth"])
    lotus.settings.configure(lm=judge, rm=StoredEmbeddings(criterion), vs=FaissVS())
    # sem_filter pairs the rows with their scores in descending order, so the rows must come in that order.
    order = np.argsort(-(vectors @ criterion))
    table = pd.DataFrame({"text": order.astype(str)}).sem_index("text", str(folder / "index"))
    arguments = CascadeArgs(
        proxy_model=ProxyModel.EMBEDDING_MODEL,
        precision_target=work["accuracy"],
        recall_target=work["accuracy"],
        failure_probability=0.05,
        cascade_IS_random_seed=run["seed"],
        cascade_IS_max_sample_range=size if run["sampleAll"] else CascadeArgs().cascade_IS_max_sample_range,
    )
    kept = table.sem_filter("{text} matches", cascade_args=arguments)
    print(json.dumps({"judged": len(judge.asked), "kept": kept["text"].astype(int).tolist()}), flush=True)
