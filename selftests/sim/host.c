// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "engine/objects/qp.h"
#include "selftests/sim/host.h"
#include "selftests/sim/wrap.h"

#define HOSTS_MAX 2048
#define UDP_MAX_SEGMENTS 64 /* of linux/udp.h, before 6.9 */

static struct host *host_of(struct xr_host *ops)
{
	return container_of(ops, struct host, ops);
}

/* Each frame has a buffer of just its size, so that the sanitizer sees an overrun. */
static uint8_t *open_frame(struct host *host, struct xr_path *path, enum xr_frame_class class,
			   uint32_t len)
{
	len += path->attr.overhead;
	require(path->refs && len <= path->attr.mtu);
	require(class == XR_CLASS_PROMPT || path->attr.bulk_frames);
	free(host->open.ip);
	host->open = (struct host_frame){ .len = len, .path = path, .class = class };
	if (host->is_busy(host))
		return NULL;
	host->open.ip = malloc(len);
	require(host->open.ip);
	memset(host->open.ip, HOST_STALE_BYTE, len);
	return host_transport(&host->open);
}

/* What the kernel asks of one UDP send with a segment size. */
static void check_batch(struct host *host, const struct host_frame *frame, unsigned int index)
{
	if (index) {
		require(frame->path == host->batch.path);
		require(index == host->batch.frames && index < UDP_MAX_SEGMENTS);
		require(frame->len <= host->batch.stride);
		require(index * host->batch.stride + frame->len <= IP_MAXPACKET);
	} else {
		host->batch.stride = frame->len;
	}
	host->batch.frames = index + 1;
	host->batch.path = frame->len == host->batch.stride ? frame->path : NULL;
}

static void send_frame(struct host *host, uint32_t len, unsigned int index)
{
	struct host_frame frame = host->open;

	require(frame.ip && len + frame.path->attr.overhead <= frame.len);
	frame.len =
		wrap_frame(&frame.path->attr, frame.ip, len, index, XR_UDP_SPORT_MIN + frame.class);
	host->open.ip = NULL;
	host->counters->tx_bytes += frame.len;
	if (frame.class == XR_CLASS_BULK)
		check_batch(host, &frame, index);
	host->send(host, &frame);
}

static uint8_t *open_prompt(struct xr_link *link, struct xr_path *path, uint32_t qpn, uint32_t len)
{
	return open_frame(container_of(link, struct host, prompt), path, XR_CLASS_PROMPT, len);
}

/* The first release says in its hello that it takes no GSO batches, if its hook is generic XDP. */
static void send_prompt(struct xr_link *link, uint32_t len)
{
	struct host *host = container_of(link, struct host, prompt);
	struct xr_bth *bth = (struct xr_bth *)host_transport(&host->open);
	struct xr_hello *hello = (void *)bth + sizeof(*bth) + sizeof(struct xr_deth);

	if (!host->takes_bulk && xr_bth_qpn(bth) == XR_QPN_GSI && len > XR_MAD_LEN)
		hello->features &= ~htobe16(XR_HELLO_TAKES_BULK);
	send_frame(host, len, 0);
}

static struct host *host_of_bulk(struct xr_link *link)
{
	return container_of(link, struct host, bulk);
}

static uint8_t *open_bulk(struct xr_link *link, struct xr_path *path, uint32_t qpn, uint32_t len)
{
	return open_frame(host_of_bulk(link), path, XR_CLASS_BULK, len);
}

static uint32_t pad_bulk(struct xr_link *link, uint32_t len, uint32_t slack)
{
	struct host *host = host_of_bulk(link);
	const struct xr_path *path = host->open.path;

	return xr_gso_place(&host->gso, path, len, slack, host->open.len - path->attr.overhead);
}

static void send_bulk(struct xr_link *link, uint32_t len)
{
	send_frame(host_of_bulk(link), len, host_of_bulk(link)->gso.frames - 1);
}

static void cut_bulk(struct xr_link *link)
{
	xr_gso_cut(&host_of_bulk(link)->gso);
}

static bool is_trial(const uint8_t *frame, uint32_t len)
{
	const struct xr_hello *hello =
		(const void *)(frame + sizeof(struct xr_bth) + sizeof(struct xr_deth));

	return xr_bth_qpn((const void *)frame) == XR_QPN_GSI && len > XR_MAD_LEN &&
	       be32toh(hello->magic) == XR_TRIAL_MAGIC && hello->mad.method == XR_HELLO_GET;
}

/* A host has no QP1, and so is one of those that ignore a trial. */
static void take_frame(struct xr_inlet *inlet, const struct xr_envelope *env, const uint8_t *frame,
		       uint32_t len)
{
	struct host *host = container_of(inlet, struct host, inlet);

	if (!is_trial(frame, len))
		xr_core_receive(host->core, env, frame, len, host->received_at);
}

void host_receive(struct host *host, const uint8_t *ip, struct xr_frame_info info, uint16_t vlan,
		  uint64_t now)
{
	host->received_at = now;
	xr_framing_receive(&host->inlet, &(struct xr_envelope){ .vlan = vlan }, ip, info);
}

static void path_free(struct xr_host *ops, struct xr_path *path)
{
	host_of(ops)->paths--;
	free(path);
}

static void *queue_alloc(struct xr_host *ops, size_t size)
{
	return calloc(1, size);
}

static void queue_free(struct xr_host *ops, void *queue, size_t size)
{
	free(queue);
}

static uint32_t draw(struct xr_host *ops)
{
	return random_next(&host_of(ops)->seed);
}

void host_start(struct host *host)
{
	static const struct xr_link_ops prompt_ops = { open_prompt, send_prompt };
	static const struct xr_bulk_ops bulk_ops = { { open_bulk, send_bulk }, pad_bulk, cut_bulk };

	host->ops = (struct xr_host){ path_free, NULL, queue_alloc, queue_free, draw };
	host->prompt = (struct xr_link){ &prompt_ops, &host->bulk };
	host->bulk.ops = &bulk_ops.frames;
	host->status = mmap(NULL, sizeof(*host->status), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(host->status != MAP_FAILED);
	host->counters = &host->status->shards[0].counters;
	host->inlet = (struct xr_inlet){ take_frame, .counters = host->counters };
	host->core = xr_core_create(&host->ops, host->status, NULL);
	require(host->core);
	xr_core_set_extensions(host->core, host->extensions);
	require(!xr_pd_create(host->core, &host->pd));
}

void host_stop(struct host *host)
{
	require(!xr_pd_destroy(host->pd));
	require(!host->paths && !host->core->peers && !host->core->remotes &&
		!host->core->reorder_bytes);
	require(xr_core_deadline(host->core) == XR_NEVER && !xr_core_holds_acks(host->core));
	xr_core_destroy(host->core);
	munmap(host->status, sizeof(*host->status));
	free(host->open.ip);
}

/* A real host hands its GSO batch to the kernel when the call returns. */
void host_transmit(struct host *host, uint64_t now)
{
	xr_core_transmit(host->core, now);
	host->batch.path = NULL;
}

union xr_gid host_gid(uint32_t number, bool ipv6)
{
	union xr_gid gid = xr_gid_from_ipv4(htobe32(10U << 24 | number));

	if (ipv6)
		gid = (union xr_gid){ .word = { htobe32(0xfd000000), 0, 0, htobe32(number) } };
	return gid;
}

uint32_t host_number_of(const union xr_gid *gid)
{
	return be32toh(gid->word[3]) & XR_24BIT_MASK;
}

struct xr_path *host_path(struct host *host, uint32_t to)
{
	const struct xr_path_attr attr = {
		.sgid = host_gid(host->number, host->ipv6),
		.dgid = host_gid(to, host->ipv6),
		.mtu = host->ip_mtu,
		.overhead = (host->ipv6 ? XR_IPV6_UDP_LEN : XR_IPV4_UDP_LEN) + XR_ICRC_LEN,
		.hop_limit = 64,
		.static_rate = host->static_rate,
		.route = XR_ROUTE_DIRECT,
		.bulk_frames = host->sends_bulk ? 3 : 0,
	};
	struct xr_path *path = malloc(sizeof(*path));

	require(path);
	*path = (struct xr_path){ &host->prompt, 1, attr };
	host->paths++;
	return path;
}

struct xr_mr *host_register(struct host *host, void *memory, size_t len)
{
	const struct xr_mr_attr attr = { host->pd, memory, len, (uintptr_t)memory, HOST_ACCESS };
	struct xr_mr *mr;

	require(!xr_mr_create(&attr, &mr));
	return mr;
}

void endpoint_open(struct endpoint *end, struct host *host, enum ibv_qp_type type, uint32_t depth,
		   struct xr_listener *listener)
{
	const struct xr_cq_attr cq = { .depth = (int)depth };
	struct xr_qp_init init = {
		.type = type,
		.pd = host->pd,
		.cap = { depth, depth, ENDPOINT_SGES, ENDPOINT_SGES, ENDPOINT_INLINE },
		.listener = listener,
	};
	int err;

	require(!xr_cq_create(host->core, &cq, &init.send_cq));
	require(!xr_cq_create(host->core, &cq, &init.recv_cq));
	*end = (struct endpoint){ .host = host, .send_cq = init.send_cq, .recv_cq = init.recv_cq };
	while ((err = xr_qp_create(&init, &end->qp)) == -ENOSPC)
		require(!xr_core_add_qpns(host->core, (host->number + HOSTS_MAX * host->blocks++) *
							      XR_QPN_BLOCK_SIZE));
	require(!err);
	end->qpn = xr_qp_number(end->qp);
}

void endpoint_close(struct endpoint *end)
{
	require(!xr_qp_destroy(end->qp));
	require(!xr_cq_destroy(end->send_cq) && !xr_cq_destroy(end->recv_cq));
}

struct ibv_qp_attr endpoint_defaults(void)
{
	return (struct ibv_qp_attr){
		.qp_state = IBV_QPS_RTS,
		.path_mtu = IBV_MTU_1024,
		.qkey = HOST_QKEY,
		.qp_access_flags = HOST_ACCESS,
		.max_rd_atomic = XR_MAX_RD_ATOMIC,
		.max_dest_rd_atomic = XR_MAX_RD_ATOMIC,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

int endpoint_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const bool rc = type == IBV_QPT_RC, ud = type == IBV_QPT_UD;

	if (state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR)
		return IBV_QP_STATE |
		       (ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_STATE | IBV_QP_SQ_PSN |
	       (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC :
		     0);
}

void endpoint_connect(struct endpoint *end, uint32_t to, const struct ibv_qp_attr *attr)
{
	struct xr_path *path = host_path(end->host, to);
	struct ibv_qp_attr step = *attr;

	for (step.qp_state = end->qp->state + 1; step.qp_state <= attr->qp_state; step.qp_state++)
		require(!xr_qp_modify(end->qp, &step, endpoint_mask(end->qp->type, step.qp_state),
				      path));
	xr_path_put(end->host->core, path);
}
