"""Export a pretrained network, with its input scaling, for `trainer train --from`.

    python scripts/export_backbone.py resnet50                 # from torchvision
    python scripts/export_backbone.py timm/resnet18.a1_in1k    # from timm, by way of Hugging Face

It needs torch, torchvision, timm, onnx and onnxscript.
"""

import argparse
import json
from pathlib import Path

import timm
import torch
import torchvision


def load(name: str, pretrained: bool) -> tuple[torch.nn.Module, int, list[float], list[float]]:
    """Return a network, the side of its input, and the mean and deviation of each channel."""
    if name.startswith("timm/"):
        network = timm.create_model(name.removeprefix("timm/"), pretrained=pretrained)
        config = timm.data.resolve_model_data_config(network)
        return network.eval(), config["input_size"][-1], config["mean"], config["std"]
    weights = torchvision.models.get_model_weights(name)["DEFAULT"]
    network = torchvision.models.get_model(name, weights=weights if pretrained else None)
    recipe = weights.transforms()
    mean, deviation = recipe.mean, recipe.std
    if getattr(network, "transform_input", False):  # GoogLeNet and Inception rescale to -1..1 themselves
        network.transform_input, mean, deviation = False, [0.5] * 3, [0.5] * 3
    return network.eval(), recipe.crop_size[0], mean, deviation


def randomise(network: torch.nn.Module, side: int) -> None:
    """Give a network weights and statistics under which its activations neither explode nor vanish."""
    torch.manual_seed(1)
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_uniform_(module.weight)
    blotches = torch.nn.functional.interpolate(torch.randn(2, 1, 28, 28), side, mode="bilinear")
    torch.optim.swa_utils.update_bn([1.5 * blotches.expand(-1, 3, -1, -1)], network)


def export(network: torch.nn.Module, side: int, mean: list[float], deviation: list[float], path: Path) -> None:
    # The optimiser would fold batch normalisation away, and fine-tuning needs it.
    program = torch.onnx.export(network, (torch.zeros(1, 3, side, side),), dynamo=True, optimize=False, verbose=False)
    assert program is not None
    preprocess = {"width": side, "height": side, "scaling": {"mean": mean, "deviation": deviation}}
    program.model.metadata_props["sulcus"] = json.dumps({"format": 1, "preprocess": preprocess})
    program.save(path, external_data=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="a torchvision model, or timm/ and a timm model")
    parser.add_argument("--out", type=Path, help="the file to write (default: the model's name, with .onnx)")
    parser.add_argument("--random", action="store_true", help="random weights, with no download")
    options = parser.parse_args()
    out = options.out or Path(options.name.removeprefix("timm/").split(".")[0] + ".onnx")
    if out.exists():
        parser.error(f"{out} exists; remove it, or choose another with --out")
    network, side, mean, deviation = load(options.name, not options.random)
    if options.random:
        randomise(network, side)
    export(network, side, mean, deviation, out)
    print(out)
