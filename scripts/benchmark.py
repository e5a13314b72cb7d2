"""Speed and memory, each beside its reference or peer in the same run. Use a quiet machine."""

import argparse
from importlib import import_module

import torch
from bench.setting import Setting

SECTIONS = {
    "steps": ("steps", "run_steps"),  # first, so that peak memory is the fast backend's alone
    "kernels": ("kernels", "run"),
    "sweep": ("peers", "run_sweeps"),
    "peers": ("peers", "run_prediction"),
    "growth": ("steps", "run_growth"),
    "themes": ("themes", "run"),
    "bertopic": ("meaning", "run_bertopic"),
    "encoding": ("encoding", "run_encoders"),
    "student": ("encoding", "run_student"),
    "again": ("meaning", "run_again"),
    "hindered": ("meaning", "run_hindered"),
    "scale": ("scale", "run_training"),
    "explore-scale": ("scale", "run_exploring"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--imdb", metavar="PATH", help="otherwise, generated text of IMDB's shape")
    for name in ("--newsgroups", "--banking77", "--ag-news", "--multilingual"):
        parser.add_argument(name, metavar="PATH", help="a Parquet file of text and label")
    parser.add_argument("--documents", type=int, help="at most so many of each, for a trial")
    parser.add_argument("--seeds", type=int, default=1, help="runs of each tool beside a peer")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--quick", action="store_true", help="only steps and kernels, briefly")
    parser.add_argument("--sections", nargs="+", choices=list(SECTIONS))
    options = parser.parse_args()

    setting = Setting(**{key: value for key, value in vars(options).items() if key != "sections"})
    gpu = f", {torch.cuda.get_device_name()}" if options.device == "cuda" else ""
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads{gpu}")
    for name in options.sections or list(SECTIONS)[: 2 if options.quick else None]:
        module, function = SECTIONS[name]
        getattr(import_module(f"bench.{module}"), function)(setting)


if __name__ == "__main__":
    main()
