"""From requests to replies: stored calls, dispatch, caps and clusters."""
