"""Measure how errors spread through teams of language-model agents."""
import pkgutil
__path__ = pkgutil.extend_path(__path__, __name__)
