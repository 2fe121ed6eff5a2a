import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader

from fixtures.checks import expect_close, require


def train(guard_the_step: bool) -> None:
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=4)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda update: 1 - update / 16)
    model, optimizer, loader, schedule = accelerator.prepare(
        model, optimizer, DataLoader(torch.ones(8, 1), batch_size=1), schedule
    )
    biases = {model.bias.item()}
    for batch in loader:
        with accelerator.accumulate(model):
            accelerator.backward(model(batch).sum())
            optimizer.step()
            if accelerator.sync_gradients or not guard_the_step:
                schedule.step()
            optimizer.zero_grad()
        biases.add(model.bias.item())
    require(len(biases) == 3, "two updates from eight micro-batches")
    expect_close("the schedule moves once per update", optimizer.param_groups[0]["lr"], 1 - 2 / 16)


def reproduce() -> None:
    train(guard_the_step=False)


def control() -> None:
    train(guard_the_step=True)
