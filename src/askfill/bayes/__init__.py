"""The default model: Bayesian matrix factorisation, fitted by blocked Gibbs sampling."""
