#!/bin/sh
# The pre-commit hook. pre-commit never updates its clone, so this fetches the newest pack, at most once an hour.
here=$(dirname "$0")

if [ -z "$(find "$here/fetched" -mmin -60 2> /dev/null)" ]; then
  (
    # Git points these at the repository that is being committed to.
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR
    cd "$here" && touch fetched && GIT_TERMINAL_PROMPT=0 git fetch -q origin pack && git checkout -q FETCH_HEAD -- pack.mjs
  ) || echo 'Cannot fetch the newest policies, so these may be old.' >&2
fi

exec node "$here/pack.mjs" --render -o lines "$@"
