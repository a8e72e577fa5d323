"""Plug-ins for ids-mlflow. They import nothing of it; docs/own-method.md explains them."""
