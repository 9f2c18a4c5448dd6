// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Devices and their ports, as verbs describes them. */
#include <stdio.h>

#include "shim/umad/umad.h"
#include "xroce/identity.h"

static bool is_up(struct ibv_context *context)
{
	struct xr_device_info info;

	return !xroce_device_info(context, &info) && (info.flags & XR_DEVICE_PORT_UP);
}

/* This ABI has less room for a name than verbs, so one that fills the room may have been cut. */
static bool is_named(struct ibv_device *device, const char *name)
{
	return !strcmp(device->name, name) ||
	       (strlen(name) == UMAD_CA_NAME_LEN - 1 && !strncmp(device->name, name, strlen(name)));
}

static struct ibv_context *open_first(struct ibv_device **device, const char *name, bool must_be_up)
{
	for (; *device; device++) {
		struct ibv_context *context;

		if (name && !is_named(*device, name))
			continue;
		context = ibv_open_device(*device);
		if (!context || !must_be_up || is_up(context))
			return context;
		ibv_close_device(context);
	}
	errno = ENODEV;
	return NULL;
}

int mad_open_device(const char *name, int port, struct ibv_context **context)
{
	struct ibv_device **devices;
	int err;

	if (port != UMAD_ANY_PORT && port != XR_PORT_NUM)
		return -ENODEV;
	devices = ibv_get_device_list(NULL);
	if (!devices)
		return -ENODEV;
	*context = open_first(devices, name, true) ?: open_first(devices, name, false);
	err = -errno;
	ibv_free_device_list(devices);
	return *context ? 0 : err ?: -ENODEV;
}

static int describe_port(struct ibv_context *context, umad_port_t *port)
{
	struct xr_device_info info;
	struct ibv_port_attr attr;
	int err = xroce_device_info(context, &info) ?: -ibv_query_port(context, XR_PORT_NUM, &attr);

	if (err)
		return err;
	*port = (umad_port_t){
		.portnum = XR_PORT_NUM,
		.sm_lid = XR_SA_LID,
		.state = attr.state,
		.phys_state = attr.phys_state,
		.rate = xr_link_rate(info.speed_mbps)->mbps / 1000,
		.capmask = htobe32(attr.port_cap_flags),
		.gid_prefix = xr_gid_half(xr_port_gid(&info), 0),
		.port_guid = xr_gid_half(xr_port_gid(&info), 1),
		.pkeys_size = 1,
		.link_layer = "Ethernet",
	};
	memcpy(port->ca_name, info.name, sizeof(port->ca_name) - 1);
	port->pkeys = malloc(sizeof(*port->pkeys));
	if (!port->pkeys)
		return -ENOMEM;
	port->pkeys[0] = XR_PKEY_DEFAULT;
	return 0;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
	struct ibv_context *context = NULL;
	int err = mad_open_device(ca_name, portnum, &context);

	if (err)
		return mad_result(err);
	err = describe_port(context, port);
	ibv_close_device(context);
	return mad_result(err);
}

int umad_release_port(umad_port_t *port)
{
	if (!port)
		return mad_result(-ENODEV);
	free(port->pkeys);
	port->pkeys = NULL;
	port->pkeys_size = 0;
	return 0;
}

static int describe_ca(struct ibv_context *context, umad_ca_t *ca)
{
	umad_port_t *port = malloc(sizeof(*port));
	int err = port ? describe_port(context, port) : -ENOMEM;

	if (err) {
		free(port);
		return err;
	}
	*ca = (umad_ca_t){
		.node_type = IBV_NODE_CA,
		.numports = 1,
		.fw_ver = XR_FIRMWARE,
		.ca_type = "xroce",
		.hw_ver = "0",
		.node_guid = ibv_get_device_guid(context->device),
		.system_guid = ibv_get_device_guid(context->device),
		.ports[XR_PORT_NUM] = port,
	};
	memcpy(ca->ca_name, port->ca_name, sizeof(ca->ca_name));
	return 0;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	struct ibv_context *context = NULL;
	int err = mad_open_device(ca_name, UMAD_ANY_PORT, &context);

	if (err)
		return mad_result(err);
	err = describe_ca(context, ca);
	ibv_close_device(context);
	return mad_result(err);
}

int umad_release_ca(umad_ca_t *ca)
{
	if (!ca)
		return mad_result(-ENODEV);
	umad_release_port(ca->ports[XR_PORT_NUM]);
	free(ca->ports[XR_PORT_NUM]);
	ca->ports[XR_PORT_NUM] = NULL;
	return 0;
}

/* By port number, so the first is that of a switch's port 0, which a CA lacks. */
int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max)
{
	umad_port_t port = {};
	int err = umad_get_port(ca_name, XR_PORT_NUM, &port);

	if (err)
		return err;
	umad_release_port(&port);
	if (portguids && max <= XR_PORT_NUM)
		return mad_result(-ENOMEM);
	if (portguids) {
		portguids[0] = 0;
		portguids[XR_PORT_NUM] = port.port_guid;
	}
	return XR_PORT_NUM + 1;
}

/* No subnet manager can run on RoCE. */
int umad_get_issm_path(const char *ca_name, int portnum, char path[], int max)
{
	return mad_result(-EOPNOTSUPP);
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int count = 0;

	if (!devices)
		return 0;
	for (; count < max && devices[count]; count++)
		snprintf(cas[count], UMAD_CA_NAME_LEN, "%.*s", UMAD_CA_NAME_LEN - 1,
			 devices[count]->name);
	ibv_free_device_list(devices);
	return count;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	struct umad_device_node *head = NULL;
	int count = 0, err = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	while (!err && count--) {
		size_t size = strlen(devices[count]->name) + 1;
		struct umad_device_node *node = malloc(sizeof(*node) + size);

		if (node)
			*node = (struct umad_device_node){
				head, memcpy(node + 1, devices[count]->name, size)
			};
		else
			umad_free_ca_device_list(head);
		head = node;
		err = node ? 0 : ENOMEM;
	}
	if (devices)
		ibv_free_device_list(devices);
	/* This tells no devices from a failure. */
	errno = err;
	return head;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
	for (struct umad_device_node *next; head; head = next) {
		next = head->next;
		free(head);
	}
}

int umad_sort_ca_device_list(struct umad_device_node **head, size_t size)
{
	struct umad_device_node *sorted = NULL, *node, **place;

	while ((node = *head)) {
		*head = node->next;
		for (place = &sorted; *place && strcmp((*place)->ca_name, node->ca_name) < 0;)
			place = &(*place)->next;
		node->next = *place;
		*place = node;
	}
	*head = sorted;
	return 0;
}
