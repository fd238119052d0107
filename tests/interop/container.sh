# Stands in for a Docker engine in test_container.py. A container is a network namespace on a bridge, and a published
# port is a forwarder. As with Docker Desktop, the host has no route to a container: only the forwarders have.
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
ip link add bridge0 type bridge
ip address add 172.17.0.1/32 dev bridge0
ip link set bridge0 up
ip route add 172.17.0.0/16 dev bridge0 table 17
ip rule add from 172.17.0.1 lookup 17

declare -A namespace=() address=()

# create NAME
create() {
  address[$1]=172.17.0.$((${#address[@]} + 2))
  unshare --net --uts sh -c "echo $1 >/proc/sys/kernel/hostname && exec sleep infinity" &
  namespace[$1]=$!
  until [[ $(</proc/$!/comm) == sleep ]]; do sleep 0.01; done
  ip link add "to-$1" type veth peer name eth0 netns $!
  ip link set "to-$1" master bridge0 up
  nsenter --target $! --net sh -ec "ip link set lo up; ip address add ${address[$1]}/16 dev eth0
    ip link set eth0 up; ip route add default via 172.17.0.1"
  printf '%s %s\n' 127.0.0.1 localhost "${address[$1]}" "$1" >>"$HOME/hosts"
  if ((${#address[@]} == 1)); then mount --bind "$HOME/hosts" /etc/hosts; fi
  install -d -m 777 "$TMPDIR/$1"
}

# become NAME COMMAND...
become() {
  # shellcheck disable=SC2086
  exec nsenter --target "${namespace[$1]}" --net --uts $AS_STUDENT \
    env MINIDFS_HOME="$TMPDIR/$1/data" TMPDIR="$TMPDIR/$1" "${@:2}"
}

inside() { (become "$@"); }

healthy() { until inside "$1" minidfs-container health; do sleep 0.05; done; }

# forward NAME INNER OUTER: prints a line of `docker port`. An OUTER of 0 means any port.
forward() {
  local outer=
  socat "TCP-LISTEN:$3,bind=127.0.0.1,fork,nodelay" "TCP:${address[$1]}:$2,bind=172.17.0.1,nodelay" >&2 &
  while [[ -z $outer ]]; do outer=$(ss -Hltnp | awk "/pid=$!,/ { print \$4 }"); done
  echo "$2/tcp -> $outer"
}

# use_from_host HTTP HDFS: each kind of client writes a file of several blocks, and each other kind reads it.
use_from_host() {
  local file native='import sys, hdfs_native; client = hdfs_native.Client(sys.argv[1]); '
  export HADOOP_USER_NAME=nobody
  head -c 2500000 /dev/urandom >data
  minidfs -fs "$1" -D dfs.blocksize=1m -put data /shell
  curl -fsSL -T data "$1/webhdfs/v1/web?op=CREATE&blocksize=1048576&user.name=nobody"
  "$PYTHON" -c "${native}file = client.create('/rpc'); file.write(sys.stdin.buffer.read()); file.close()" "$2" <data
  for file in /shell /web /rpc; do
    minidfs -fs "$1" -cat $file | cmp - data
    curl -fsSL "$1/webhdfs/v1$file?op=OPEN&user.name=nobody" | cmp - data
    "$PYTHON" -c "${native}sys.stdout.buffer.write(client.read('$file').readall())" "$2" | cmp - data
  done
  minidfs -fs "$1" -checksum /shell >&2
  minidfs -fs "$1" fsck / | grep -E 'Average block replication:\s+3' >&2
  curl -fsS "$1/" | grep -i '<title>' >&2
}
