# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Starting MPI jobs and fio between the hosts a and b, for tests and benchmarks alike.

# shellcheck source=selftests/cm/cm.bash
source "$ROOT/selftests/cm/cm.bash"

# How mpirun is told each transport. Debian's configuration turns UCX and OFI off.
declare -gA MPI_TRANSPORTS=(
	[ucx-rc]='--mca pml ucx --mca osc ucx -x UCX_TLS=rc_v,self'
	[ucx-ud]='--mca pml ucx --mca osc ucx -x UCX_TLS=ud_v,self'
	[ofi]='--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include verbs --mca osc pt2pt'
	[tcp]='--mca pml ob1 --mca btl tcp,self --mca osc pt2pt'
)

# mpi TRANSPORT RANKS-ON-EACH-HOST COMMAND...
mpi() {
	local agent=$ROOT/selftests/middleware/remote-shell options

	mkdir -p "$WORK/etc"
	printf '%s\n' "127.0.0.1 localhost" "$(address_of a) a" "$(address_of b) b" >"$WORK/etc/hosts"
	printf '%s: files\n' passwd group hosts >"$WORK/etc/nsswitch.conf"
	read -ra options <<<"${MPI_TRANSPORTS[$1]}"
	# The agent is found by way of PATH because mpirun would split its path at a space.
	PATH=${agent%/*}:$PATH TMPDIR=$WORK on a "$agent" a "$(printf '%q ' mpirun \
		--allow-run-as-root --mca plm_rsh_agent "${agent##*/}" --bind-to none \
		--host "a:$2,b:$2" "${options[@]}" "${@:3}")" </dev/null
}

# fio_pair VERB CLIENT-OPTIONS SERVER-OPTIONS: prints the client's report, then the server's, in
# JSON. Both run in the background, because fio's jobs outlive it and would keep a pipe open.
fio_pair() {
	local job=(env -C "$WORK" fio --name=job --output-format=json --ioengine=rdma --port=7000 --bs=64k)
	local client server

	read -ra client <<<"$2"
	read -ra server <<<"$3"
	CPU=${SERVER_CPU-} cm_server "${job[@]}" --rw=read "${server[@]}"
	CPU=${CLIENT_CPU-} spawn client verbs b "${job[@]}" --rw=write --hostname="$A4" --verb="$1" \
		"${client[@]}"
	finish client 20 && finish server 20 && sed -sn '/^{/,/^}/p' "$WORK"/{client,server}.log
}
