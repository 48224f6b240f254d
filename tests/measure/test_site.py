from perfsuite.measure.lab import Lab
from perfsuite.model.options import DeviceChoice


def test_a_site_claims_emulation_only_for_an_arch_that_has_it():
    with Lab(DeviceChoice.CPU) as lab:
        assert "in emulation" in str(lab.site("gfx942"))
        assert str(lab.site("sm_90")) == "sm_90 without its device: kernels are built, and not run"
