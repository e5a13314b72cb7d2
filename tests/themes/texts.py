"""Small collections whose subjects are known, in three languages."""

from collections import Counter

import numpy as np

from convpgds.cli.main import main
from tests.training.tiny import write_csv

ENGLISH = {
    "cooking": "olive_oil onions garlic pan simmer salt butter flour oven recipe sauce pepper",
    "sailing": "North_Sea harbour sails anchor wind deck mast tide crew rudder keel voyage",
    "banking": "Bank_of_England loans interest deposit savings debt credit bonds vault lender",
}
GERMAN = {
    "Sport": "Bayern_München Trainer Tor Spieler Saison Stürmer Fußball Halbzeit Pokal Fans",
    "Wetter": "starker_Regen Sonne Wolken Gewitter Schnee Frost Böen Nebel Hitze Sturm",
    "Politik": "Deutscher_Bundestag Kanzler Wahl Partei Gesetz Koalition Minister Steuer Bürger",
}
CHINESE = {
    "体育": "足球 比赛 冠军 教练 球迷 运动员 联赛 训练",
    "经济": "银行 股票 市场 利率 投资 贸易 价格 货币",
    "天气": "暴雨 台风 温度 寒冷 晴朗 降雪 雷电 潮湿",
}
GRAMMAR = {
    "cooking": "the a and of was with then it",
    "Sport": "der die das und mit war dann im",
    "体育": "的 了 在 是 和 也 这 很",
}


def collection(subjects=ENGLISH, n=90, sentences=4, everywhere="", seed=0):
    """Pairs of text and subject. Grammar stands between a subject's words."""
    rng, names, rows = np.random.default_rng(seed), list(subjects), []
    grammar = (GRAMMAR[names[0]] + f" {everywhere}" * 4).split()
    space, stop = ("", "。") if subjects is CHINESE else (" ", ". ")
    for number in range(n):
        words = subjects[name := names[number % len(names)]].split()
        pairs = [
            zip(rng.choice(grammar, 4), rng.choice(words, 4), strict=True) for _ in range(sentences)
        ]
        lines = [space.join(word for pair in each for word in pair) for each in pairs]
        rows.append(("".join(s[0].upper() + s[1:] + stop for s in lines).replace("_", " "), name))
    return rows


def explore(folder, rows, *overrides):
    data, out = write_csv(folder / "texts.csv", rows), folder / "run"
    assert main(["explore", f"data.path={data}", f"out={out}", "data.workers=1", *overrides]) == 0
    return out


def subject_of(theme, subjects):
    """The one subject that has all of the theme's first five words."""
    owners = Counter(
        name
        for each in theme["words"][:5]
        for name, words in subjects.items()
        if each["word"]
        in (words if subjects is CHINESE else words.lower().replace("_", " ").split())
    )
    ((name, count),) = owners.items()
    assert count == 5, theme["words"]
    return name
