import os

# An app that names no store of its own must not use the real default one.
os.environ["JOSTLE_STORE"] = "none"
