import pytest

from convpgds.features.language import is_english

_ANSWERS = (
    "the economy,jobs,health care,gas prices,war in iraq,dk,illegal immigration,too much debt,n/a,"
    "taxes,NO JOBS,obama,social security,wall street,LINQ to SQL joins,mod_rewrite in Apache 2.2,"
    "12345,,?!,the enviroment,housing market,crime,bad schools,cafe latte,high rents,Qt QWidget,"
    "corrupt politicians,oil,national debt,poverty,drugs,lack of money,greed,morals,foreign policy"
)
ENGLISH = _ANSWERS.split(",")


def test_short_answers_jargon_and_slips_are_english():
    assert is_english(ENGLISH)
    assert is_english([])


@pytest.mark.parametrize(
    "answers",
    [
        "la economía,el desempleo,salud pública,precios altos,la guerra,corrupción",
        "hohe Mieten,die Wirtschaft,Arbeitslosigkeit,zu teuer,Klimawandel,Rente",
        "le chômage,pouvoir d'achat,la santé,les impôts,sécurité,trop cher",
        "经济,失业,房价太高,医疗",
        "экономика,работа,высокие цены,война",
    ],
)
def test_two_word_answers_are_noticed_alone_and_as_a_minority(answers):
    assert not is_english(answers.split(","))
    assert not is_english(ENGLISH + answers.split(","))


def test_one_foreign_text_in_a_hundred_keeps_the_english_encoder():
    assert is_english([*ENGLISH * 3, "El paquete llegó tarde y la caja estaba rota."])
