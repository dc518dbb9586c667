#!/usr/bin/env bats
# contrib/kubernetes, before a real API server. There is no kubelet, so no pod runs.
load contrib

is_ready() { kubectl get --raw /readyz >/dev/null 2>&1; }

start_cluster() {
	needs kube-apiserver
	needs_own_network
	cd || return
	openssl genrsa -out account.key 2048 2>/dev/null
	echo 'secret,admin,1,system:masters' >tokens
	background etcd etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 \
		--advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
	background api kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates --token-auth-file tokens \
		--bind-address 127.0.0.1 --advertise-address 192.0.2.1 --endpoint-reconciler-type none \
		--service-cluster-ip-range 10.0.0.0/24 --service-account-issuer test --service-account-key-file account.key \
		--service-account-signing-key-file account.key --disable-admission-plugins ServiceAccount
	export KUBECONFIG=~/kubeconfig
	kubectl config set-cluster test --server https://127.0.0.1:6443 --insecure-skip-tls-verify
	kubectl config set-credentials test --token secret
	kubectl config set-context test --cluster test --user test --namespace agentwrap
	kubectl config use-context test
	eventually is_ready || eventually is_ready
}

@test "the API server accepts the manifests and their pod, whose words start a server that goes by its names" {
	start_cluster
	run -0 kubectl apply --validate=strict --warnings-as-errors -k "$SOURCE/contrib/kubernetes"
	same "$(grep -c ' created$' <<<"$output")" 5
	kubectl get statefulset server -o json | jq '.spec.template | {apiVersion: "v1", kind: "Pod", metadata: {name: "server-0"}, spec}' >pod
	kubectl create --warnings-as-errors -f pod -o json >accepted
	same "$(jq -c '[.spec.hostUsers, .spec.containers[0].securityContext.procMount]' accepted)" '[false,"Unmasked"]'
	jq 'del(.spec.hostUsers) | .metadata.name = "other"' pod >wrong
	run -1 kubectl create -f wrong
	aw --list=backends | grep -E '^kubernetes +yes'

	needs_user
	mapfile -t words < <(jq -r '.spec.containers[0].args[] | gsub("\\$\\(POD\\)"; "server-0") | gsub("\\$\\(NAMESPACE\\)"; "agentwrap")' accepted)
	start_server "${words[@]}"
	URL=${URL/0.0.0.0/127.0.0.1}
	api 200 GET /health -H 'Host: any.agentwrap.svc:8765'
	api 200 GET /health -H 'Host: server-0.pool.agentwrap.svc:8765'
	create
	same "$(served 'echo hello')" hello
}
