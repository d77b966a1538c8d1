"""GC-MC and NMC on PyTorch. `options` and `levels` can be imported without it."""
