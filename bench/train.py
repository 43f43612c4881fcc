"""A few steps of training, as a target: warpfit tune -- python3 bench/train.py [STEPS BATCH]..."""

import sys
import time

import torch
from torch import nn


def train(steps: int, batch: int) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.LayerNorm(4096), nn.Linear(4096, 1000)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    inputs = torch.randn(batch, 1024, device="cuda")
    labels = torch.randint(1000, (batch,), device="cuda")
    start = time.perf_counter()
    for _ in range(steps):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.6f} after {time.perf_counter() - start:.3f} s", flush=True)


def main() -> None:
    numbers = [int(word) for word in sys.argv[1:]] or [3, 4096]
    for steps, batch in zip(numbers[::2], numbers[1::2]):
        train(steps, batch)


if __name__ == "__main__":
    main()
