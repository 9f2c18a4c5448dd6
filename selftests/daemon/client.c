// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/daemon/client.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "xroce/capture.h"
#include "xroce/ctl_cm.h"
#include "xroce/ctl_flow.h"
#include "xroce/ring.h"
#include "xroce/token.h"

#ifndef XDP_PKT_CONTD
#define XDP_PKT_CONTD 1
#endif

static struct client *clients[32];

void connect_as(struct xr_ctl *ctl, uid_t uid)
{
	int status;

	assert_int_equal(seteuid(uid), 0);
	status = xr_ctl_connect(ctl);
	assert_int_equal(seteuid(0), 0);
	assert_int_equal(status, 0);
}

struct client *client_connect(uid_t uid)
{
	struct client *client = calloc(1, sizeof(*client));
	size_t place = 0;

	while (clients[place])
		assert_true(++place < ARRAY_SIZE(clients));
	clients[place] = client;
	client->events = -1;
	client->cm_events = -1;
	client->token = -1;
	client->status_fd = memfd_create("status", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	assert_int_equal(ftruncate(client->status_fd, sizeof(struct xr_status)), 0);
	assert_int_equal(fcntl(client->status_fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	client->status = mmap(NULL, sizeof(struct xr_status), PROT_READ | PROT_WRITE, MAP_SHARED,
			      client->status_fd, 0);
	connect_as(&client->ctl, uid);
	return client;
}

void sockets_close(struct client_sockets *sockets)
{
	for (unsigned int i = 0; i < sockets->mapping_count; i++)
		munmap(sockets->mappings[i].start, sockets->mappings[i].len);
	for (__u32 i = 0; sockets->umem && i < xr_sockets_fd_count(&sockets->info); i++)
		close(sockets->fds[i]);
	*sockets = (struct client_sockets){};
}

static void ring_map(struct client_ring *ring, int fd, size_t size)
{
	const size_t page = getpagesize();

	*ring = (struct client_ring){ fd, size };
	ring->consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ring->producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);
	assert_true(ring->consumer != MAP_FAILED && ring->producer != MAP_FAILED);
	ring->data = (const __u8 *)ring->producer + page;
}

void ring_close(struct client_ring *ring)
{
	if (!ring->consumer)
		return;
	munmap(ring->consumer, getpagesize());
	munmap((void *)ring->producer, getpagesize() + 2 * ring->size);
	close(ring->fd);
	ring->consumer = NULL;
}

__u32 ring_id(const struct client_ring *ring)
{
	struct bpf_map_info info = {};
	union bpf_attr attr = { .info = { ring->fd, sizeof(info), (uintptr_t)&info } };

	assert_int_equal(syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr)), 0);
	return info.id;
}

bool ring_exists(__u32 id)
{
	return host_try("bpftool map show id %u >/dev/null 2>&1", id);
}

void client_close(struct client *client)
{
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		if (clients[i] == client)
			clients[i] = NULL;
	xr_ctl_close(&client->ctl);
	if (client->token >= 0)
		close(client->token);
	ring_close(&client->ring);
	sockets_close(&client->direct);
	munmap(client->status, sizeof(struct xr_status));
	close(client->status_fd);
	if (client->events >= 0)
		close(client->events);
	if (client->cm_events >= 0)
		close(client->cm_events);
	free(client);
}

void clients_close(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		if (clients[i])
			client_close(clients[i]);
}

static int open_by(struct client *client, __u16 op, __u32 device, int token)
{
	int fds[] = { client->status_fd, token };
	struct xr_ctl_msg request = { &device, sizeof(device), fds, token < 0 ? 1 : 2 };
	struct xr_ctl_msg reply = { &client->device, sizeof(client->device), &client->events, 1 };

	return xr_ctl_call(&client->ctl, op, &request, &reply);
}

int client_open(struct client *client, __u32 device)
{
	return open_by(client, XR_CTL_OPEN, device, -1);
}

int client_resume(struct client *client, int token)
{
	xr_ctl_close(&client->ctl);
	if (client->events >= 0)
		close(client->events);
	client->events = -1;
	connect_as(&client->ctl, 0);
	return open_by(client, XR_CTL_RESUME, client->device.id, token);
}

static char *map(struct client_sockets *sockets, int fd, size_t len, __u64 offset)
{
	void *start = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	assert_ptr_not_equal(start, MAP_FAILED);
	sockets->mappings[sockets->mapping_count++] = (struct mapping){ start, len };
	return start;
}

#define MAP_RING(ring_, layout, entries, entry_type, offset)                                      \
	do {                                                                                      \
		char *base =                                                                      \
			map(sockets, fd, (layout).desc + (entries) * sizeof(entry_type), offset); \
		(ring_).size = (entries);                                                         \
		(ring_).mask = (entries)-1;                                                       \
		(ring_).producer = (__u32 *)(base + (layout).producer);                           \
		(ring_).consumer = (__u32 *)(base + (layout).consumer);                           \
		(ring_).ring = base + (layout).desc;                                              \
	} while (0)

static void map_rings(struct client_sockets *sockets, __u32 index)
{
	const struct xr_socket_info *info = &sockets->info.sockets[index];
	typeof(&sockets->rings[0]) rings = &sockets->rings[index];
	int fd = sockets->fds[1 + index];
	struct xdp_mmap_offsets offsets;
	socklen_t len = sizeof(offsets);
	__u32 at = 0;

	assert_int_equal(getsockopt(fd, SOL_XDP, XDP_MMAP_OFFSETS, &offsets, &len), 0);
	if (info->tx_chunks)
		MAP_RING(rings->tx, offsets.tx, XR_TX_RING_SIZE, struct xdp_desc,
			 XDP_PGOFF_TX_RING);
	if (!info->rx_chunks)
		return;
	MAP_RING(rings->rx, offsets.rx, info->rx_chunks, struct xdp_desc, XDP_PGOFF_RX_RING);
	MAP_RING(rings->fill, offsets.fr, info->rx_chunks, __u64, XDP_UMEM_PGOFF_FILL_RING);

	/* Chunks are never given back, so a test can run a socket dry. */
	xsk_ring_prod__reserve(&rings->fill, info->rx_chunks, &at);
	for (__u64 i = 0; i < info->rx_chunks; i++)
		*xsk_ring_prod__fill_addr(&rings->fill, at++) =
			(info->rx_first_chunk + i) * XR_CHUNK_SIZE;
	xsk_ring_prod__submit(&rings->fill, info->rx_chunks);
}

int client_claim(struct client *client)
{
	struct client_sockets *sockets = &client->direct;
	struct xr_ctl_msg reply = { &sockets->info, sizeof(sockets->info), sockets->fds,
				    ARRAY_SIZE(sockets->fds) };
	int status;

	if (rig.hook == XR_XDP_NATIVE && !rig.veth_feeds_sockets) {
		print_message("# AF_XDP on a veth needs Linux 6.3\n");
		skip();
	}
	status = xr_ctl_call(&client->ctl, XR_CTL_DIRECT_CLAIM, NULL, &reply);
	if (status)
		return status;
	assert_int_equal(reply.fd_count, xr_sockets_fd_count(&sockets->info));
	sockets->umem =
		map(sockets, sockets->fds[0], (size_t)sockets->info.umem_chunks * XR_CHUNK_SIZE, 0);
	for (__u32 i = 0; i < sockets->info.count; i++)
		map_rings(sockets, i);
	return 0;
}

int client_own(struct client *client)
{
	int fds[2];
	struct xr_ctl_msg reply = { &client->number, sizeof(client->number), fds, ARRAY_SIZE(fds) };
	int status = xr_ctl_call(&client->ctl, XR_CTL_OWNER, NULL, &reply);

	if (status)
		return status;
	assert_int_equal(reply.fd_count, ARRAY_SIZE(fds));
	client->token = fds[0];
	ring_map(&client->ring, fds[1], XR_RING_SIZE);
	return 0;
}

struct client *capture_start(void)
{
	struct client *client = client_connect(0);
	struct xr_ctl_msg request = { &rig.device, sizeof(rig.device) };
	struct xr_ctl_msg reply = { .fds = &client->ring.fd, .fd_count = 1 };

	assert_int_equal(xr_ctl_call(&client->ctl, XR_CTL_CAPTURE_START, &request, &reply), 0);
	ring_map(&client->ring, client->ring.fd, XR_CAPTURE_RING_SIZE);
	return client;
}

struct xr_pair_key pair_key(const char *from, const char *to, __u32 qpn)
{
	return (struct xr_pair_key){ gid_of(from), gid_of(to), XR_VLAN_NONE,
				     qpn >> XR_QPN_BLOCK_SHIFT };
}

static struct xr_ctl_msg room_in(struct half *half)
{
	return (struct xr_ctl_msg){ &half->info, sizeof(half->info), half->fds,
				    ARRAY_SIZE(half->fds) };
}

int client_pair(struct client *client, struct xr_pair_key key, struct half *half)
{
	struct xr_ctl_msg request = { &key, sizeof(key) }, reply = room_in(half);

	return xr_ctl_call(&client->ctl, XR_CTL_PAIR_MAKE, &request, &reply);
}

void half_close(struct half *half)
{
	assert_int_equal(close(half->fds[0]), 0);
	assert_int_equal(close(half->fds[1]), 0);
}

void expect_pair(struct client *client, struct xr_pair_key key, int status)
{
	struct xr_pair_info found;
	struct half made;

	assert_int_equal(xr_ctl_ask(&client->ctl, XR_CTL_PAIR_FIND, &key, sizeof(key), &found,
				    sizeof(found)),
			 status);
	assert_int_equal(client_pair(client, key, &made), status);
	if (status)
		return;
	assert_memory_equal(&found, &made.info, sizeof(found));
	half_close(&made);
}

int client_block(struct client *client)
{
	return xr_ctl_ask(&client->ctl, XR_CTL_QPN_BLOCK, NULL, 0, &client->qpn,
			  sizeof(client->qpn));
}

int client_cm(struct client *client)
{
	struct xr_ctl_msg request = { &(__u32){ XR_CM_VERSION }, sizeof(__u32) };
	struct xr_ctl_msg reply = { .fds = &client->cm_events, .fd_count = 1 };

	return xr_ctl_call(&client->ctl, XR_CTL_CM_OPEN, &request, &reply);
}

int client_ask(struct client *client, __u16 op)
{
	return xr_ctl_call(&client->ctl, op, NULL, NULL);
}

int client_hop(struct client *client, const char *address, __u16 sgid_index,
	       struct xr_nexthop_info *hop)
{
	struct xr_nexthop_key key = { gid_of(address), sgid_index };

	return xr_ctl_ask(&client->ctl, XR_CTL_NEXTHOP_GET, &key, sizeof(key), hop, sizeof(*hop));
}

struct client *client_start(uid_t uid, __u32 device)
{
	struct client *client = client_connect(uid);

	assert_int_equal(client_open(client, device), 0);
	assert_int_equal(client_own(client), 0);
	assert_int_equal(client_block(client), 0);
	return client;
}

struct client *client_go_direct(struct client *client)
{
	assert_int_equal(client_claim(client), 0);
	assert_int_equal(client_ask(client, XR_CTL_DIRECT_START), 0);
	return client;
}

/* The next event's op, or 0 if none comes in time. fds may be NULL. */
static __u16 next_event(struct client *client, int timeout_ms, void *body, size_t len, int *fds)
{
	struct xr_device_info room;
	struct half half;
	struct xr_ctl_msg msg = { &room, sizeof(room), fds ?: half.fds, ARRAY_SIZE(half.fds) };
	struct xr_ctl_hdr hdr;

	if (poll(&(struct pollfd){ client->events, POLLIN }, 1, timeout_ms) != 1)
		return 0;
	assert_int_equal(xr_ctl_recv(client->events, &hdr, &msg, 0), 0);
	if (msg.fd_count && !fds)
		half_close(&half);
	if (body)
		memcpy(body, &room, len);
	return hdr.op;
}

static void await_event(struct client *client, __u16 op, void *body, size_t len, int *fds)
{
	__u16 next;

	while ((next = next_event(client, PATIENCE_MS, body, len, fds)) != op)
		assert_true(next);
}

void client_event(struct client *client, __u16 op, void *body, size_t len)
{
	await_event(client, op, body, len, NULL);
}

void client_take_pair(struct client *client, struct half *half)
{
	await_event(client, XR_EVENT_PAIR, &half->info, sizeof(half->info), half->fds);
}

bool client_has_event(struct client *client, __u16 op)
{
	bool found = false;

	for (__u16 next; (next = next_event(client, 0, NULL, 0, NULL));)
		found |= next == op;
	return found;
}

/* False if there is none. A marker has no length, and a capture's records are like an owner's. */
static bool take_record(const struct client_ring *ring, __u8 *frame, size_t *len)
{
	const unsigned long at = *ring->consumer;
	const __u8 *head = ring->data + at % ring->size;
	const struct xr_ring_record *record = (const void *)(head + BPF_RINGBUF_HDR_SZ);
	__u32 room;

	if (at == __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE))
		return false;
	room = __atomic_load_n((const __u32 *)head, __ATOMIC_ACQUIRE);
	if (room & BPF_RINGBUF_BUSY_BIT)
		return false;
	*len = room & BPF_RINGBUF_DISCARD_BIT ? 0 : record->frame.len;
	if (frame)
		memcpy(frame, record + 1, *len);
	room &= ~BPF_RINGBUF_DISCARD_BIT;
	__atomic_store_n(ring->consumer, at + ROUND_UP(BPF_RINGBUF_HDR_SZ + room, 8),
			 __ATOMIC_RELEASE);
	return true;
}

size_t by_ring(struct client *client, __u8 *frame)
{
	size_t len = 0;

	while (take_record(&client->ring, frame, &len) && !len)
		;
	return len;
}

size_t by_direct_route(struct client *client, __u8 *frame)
{
	return (rig.hook == XR_XDP_TC ? by_ring : by_socket)(client, frame);
}

size_t by_socket(struct client *client, __u8 *frame)
{
	struct client_sockets *sockets = &client->direct;
	size_t len = 0;

	for (__u32 at, i = 0; !len && i < sockets->info.count; i++) {
		struct xsk_ring_cons *rx = &sockets->rings[i].rx;

		for (bool more = rx->ring; more && xsk_ring_cons__peek(rx, 1, &at);
		     xsk_ring_cons__release(rx, 1)) {
			const struct xdp_desc *desc = xsk_ring_cons__rx_desc(rx, at);

			if (frame)
				memcpy(frame + len, sockets->umem + desc->addr, desc->len);
			len += desc->len;
			more = desc->options & XDP_PKT_CONTD;
		}
	}
	return len;
}

static struct xr_bth bth_for(__u32 qpn)
{
	return (struct xr_bth){ .opcode = XR_OP_SEND_ONLY,
				.pkey = XR_PKEY_DEFAULT,
				.qpn = htonl(qpn) };
}

struct __attribute__((packed)) headers {
	struct ethhdr eth;
	struct iphdr ip;
	struct udphdr udp;
	struct xr_bth bth;
};

static struct headers headers_for(const char *from, const char *to, __u32 qpn)
{
	return (struct headers){
		{ .h_proto = htons(ETH_P_IP) },
		{ .version = 4,
		  .ihl = 5,
		  .tot_len = htons(sizeof(struct headers) - ETH_HLEN),
		  .protocol = IPPROTO_UDP,
		  .saddr = gid_of(from).word[3],
		  .daddr = gid_of(to).word[3] },
		{ .dest = htons(XR_UDP_PORT),
		  .len = htons(sizeof(struct udphdr) + sizeof(struct xr_bth)) },
		bth_for(qpn),
	};
}

void client_write_token(const struct client *client, __u32 number, __u32 purpose, const char *from,
			const char *to, __u32 qpn)
{
	struct xr_token_header header = { number, purpose };
	struct headers frame = headers_for(from, to, qpn);
	const struct iovec parts[] = { { &header, sizeof(header) }, { &frame, sizeof(frame) } };

	assert_int_equal(writev(client->token, parts, ARRAY_SIZE(parts)),
			 sizeof(header) + sizeof(frame));
}

void client_send(struct client *client, const char *from, const char *to, __u32 qpn)
{
	struct headers headers = headers_for(from, to, qpn);
	struct client_sockets *direct = &client->direct;
	const __u64 address = (__u64)direct->info.sockets[0].tx_first_chunk * XR_CHUNK_SIZE;
	__u32 at = 0;

	memset(headers.eth.h_dest, 0xff, ETH_ALEN);
	memcpy(direct->umem + address, &headers, sizeof(headers));
	assert_int_equal(xsk_ring_prod__reserve(&direct->rings[0].tx, 1, &at), 1);
	*xsk_ring_prod__tx_desc(&direct->rings[0].tx, at) =
		(struct xdp_desc){ address, sizeof(headers) };
	xsk_ring_prod__submit(&direct->rings[0].tx, 1);
	sendto(direct->fds[1], NULL, 0, MSG_DONTWAIT, NULL, 0);
}

void peer_send(const char *to, __u32 qpn, size_t len)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(XR_UDP_PORT) };
	struct xr_bth bth = bth_for(qpn);
	union xr_gid gid = gid_of(to);
	__u8 payload[XR_IP_MTU_MAX];
	int fd = peer_socket();

	for (size_t i = 0; i < len; i++)
		payload[i] = i % 251;
	memcpy(payload, &bth, sizeof(bth));
	memcpy(&address.sin6_addr, &gid, sizeof(gid));
	assert_int_equal(sendto(fd, payload, len, 0, (struct sockaddr *)&address, sizeof(address)),
			 len);
	close(fd);
}

void expect_frame(struct client *client, receive_fn *receive)
{
	peer_send(HOST4, client->qpn, 100);
	eventually(receive(client, NULL) == IPV4_HEADERS + 100);
}
