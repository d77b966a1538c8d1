"""The observations and the chain's vectors on a PyTorch device, for the whole of a fit."""

from askfill.bayes.gibbs.backends.device.backend import Device

__all__ = ["Device"]
