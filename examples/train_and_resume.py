"""Trains on rows of a stored array, and goes on where it stopped when it is run again.

usage: python train_and_resume.py NAMESPACE EPOCHS
"""

import sys

import numpy as np
import torch

import pmgpu


def main(path: str, epochs: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Linear(8, 1).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    with pmgpu.open(path, "a") as ns:
        if "features" not in ns:
            ns["features"] = np.random.default_rng(0).normal(size=(4096, 8)).astype(np.float32)
        checkpoint = ns.checkpoint("run")
        if checkpoint.step is not None:
            state = checkpoint.load(device)
            model.load_state_dict(state["model"])
            optimizer.load_state_dict(state["optimizer"])

        features = ns.array("features")
        for epoch in range(checkpoint.step or 0, epochs):
            for rows in torch.randperm(len(features), device=device).split(256):
                batch = features.gather(rows, out=torch.empty(len(rows), 8, device=device))
                loss = (model(batch)[:, 0] - batch.sum(1)).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            checkpoint.save(state, epoch + 1, wait=False)
            print(f"epoch {epoch + 1}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
