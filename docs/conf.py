"""The settings of `make docs`, which builds the manual as a site with Sphinx."""

from online_poss import __version__

project, release = "online_poss", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 4  # links to headings are spelled as on GitHub
default_role = "literal"  # so `name` in a docstring is code, as it is in Markdown

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_mock_imports = ["pyspark"]
# The last option leaves out what River's and Python's own base classes add to every model.
autodoc_default_options = {"members": True, "inherited-members": "Base, Estimator, tuple, Mapping"}
napoleon_use_ivar = True
