"""From a Linux source tree to a cached, instrumented guest kernel."""
