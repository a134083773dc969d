#!/bin/sh
# Stops a command that would reach production, before it starts.
case $(cat) in
*--prod-write* | *"git push"*)
  echo "Only the release manager changes production." >&2
  exit 2
  ;;
esac
