import pytest

from aristotle.ir.steps import KernelVariant, Step, parse_steps, steps_json


def test_equal_steps_have_one_spelling():
    steps = parse_steps('[{"y": 1, "step": "outputs", "x": 4}, {"step": "swap", "name": {"b": 1, "a": [2]}}]')
    assert steps == (Step.of("outputs", x=4, y=1), Step.of("swap", name={"a": (2,), "b": 1}))
    assert steps_json(steps) == '[{"step":"outputs","x":4,"y":1},{"step":"swap","name":{"a":[2],"b":1}}]'
    assert steps_json(KernelVariant().steps) == "[]"


def test_a_step_cannot_be_changed_through_its_parameters():
    step = Step.of("stage", arrays=["a"])
    step.parameters["arrays"].append("b")
    assert {step} == {Step.of("stage", arrays=["a"])}


def test_renaming_touches_only_the_listed_arrays():
    variant = KernelVariant((Step.of("pad", arrays=["a", "c"], axis="a"), Step.of("swap")))
    assert variant.renamed({"a": "b"}).steps == (Step.of("pad", arrays=["b", "c"], axis="a"), Step.of("swap"))


@pytest.mark.parametrize("parameters", [{"x": float("nan")}, {"step": "other"}])
def test_what_json_cannot_hold_is_refused(parameters):
    with pytest.raises(ValueError):
        Step.of("outputs", **parameters)
