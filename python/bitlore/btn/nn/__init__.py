"""Layers and networks as torch modules, and the contraction behind them."""
