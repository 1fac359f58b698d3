"""Writes all-MiniLM-L6-v2's embeddings of banking77's first rows, for `raw_rows --embeddings`.

    PYTHON benchmarks/embed.py DIR/raw/banking77.csv.gz OUT.npy

PYTHON needs onnxruntime, tokenizers and huggingface_hub. It imports nothing of ours.
"""

import csv
import gzip
import itertools
import sys

import huggingface_hub
import numpy as np
import onnxruntime
import tokenizers

MODEL, N_ROWS = "Xenova/all-MiniLM-L6-v2", 1500


def main(source: str, target: str) -> None:
    tokenizer = tokenizers.Tokenizer.from_file(
        huggingface_hub.hf_hub_download(MODEL, "tokenizer.json")
    )
    tokenizer.padding = None
    compiled = tokenizer.compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = huggingface_hub.hf_hub_download(MODEL, "onnx/model.onnx")
    session, vectors = onnxruntime.InferenceSession(path, options), []
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        for row in itertools.islice(csv.DictReader(file), N_ROWS):
            ids = np.array([compiled.encode(row["text"]).ids])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            mean = session.run(None, inputs)[0][0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
    np.save(target, vectors)


if __name__ == "__main__":
    main(*sys.argv[1:])
