"""The rules on whether a model's file loads where it is going, whatever its specs say."""
