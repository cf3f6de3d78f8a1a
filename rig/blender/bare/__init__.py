"""The bones, the weights and the markers that Rig Hand gives a bare mesh."""
