#!/usr/bin/env bash
# A real kube-apiserver and etcd on loopback, with no nodes: they judge manifests and run nothing.
#   kubernetes.sh install                    fetch both from conda-forge (needs micromamba)
#   kubernetes.sh etcd DIR PORT PEER_PORT    serve in the foreground
#   kubernetes.sh api DIR PORT ETCD_PORT     serve in the foreground
#   kubernetes.sh kubectl DIR PORT ARGS...
set -euo pipefail
home="${LAB_HOME:-${TMPDIR:-/tmp}/chaperone-lab}/kubernetes"
action=${1:?usage: $0 install|etcd|api|kubectl}

case $action in
install)
  [ -x "$home/bin/kube-apiserver" ] && exit
  command -v micromamba >/dev/null || { echo "Install micromamba (https://mamba.readthedocs.io), then try again." >&2; exit 1; }
  micromamba create -q -y -p "$home" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
  ;;
etcd)
  exec "$home/bin/etcd" --data-dir "$2/etcd" \
    --listen-client-urls "http://127.0.0.1:$3" --advertise-client-urls "http://127.0.0.1:$3" \
    --listen-peer-urls "http://127.0.0.1:$4" --initial-advertise-peer-urls "http://127.0.0.1:$4" \
    --initial-cluster "default=http://127.0.0.1:$4"
  ;;
api)
  echo 'lab-token,lab,lab,system:masters' >"$2/tokens"
  exec "$home/bin/kube-apiserver" --etcd-servers "http://127.0.0.1:$4" --cert-dir "$2" --token-auth-file "$2/tokens" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$3" --endpoint-reconciler-type none \
    --service-account-issuer https://127.0.0.1 --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-key-file "$2/certificate.pem" --service-account-signing-key-file "$2/key.pem" \
    --disable-admission-plugins ServiceAccount
  ;;
kubectl)
  NO_PROXY=127.0.0.1 exec "$home/bin/kubectl" --kubeconfig /dev/null --cache-dir "$2/cache" --token lab-token \
    --server "https://127.0.0.1:$3" --certificate-authority "$2/apiserver.crt" "${@:4}"
  ;;
esac
