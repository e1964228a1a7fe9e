// SPDX-License-Identifier: MIT
/* Undoing what arbitrary calls leave behind. kconc.h has the promise. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <linux/keyctl.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "include/kconc.h"
#include "serve.h"

#define FIRST_OWN_DESCRIPTOR	3
#define KEPT_SOCKET		250
#define WAKE_SIGNAL		SIGSTKFLT
/* All but setattr, for the possessor. */
#define KEYRING_PERMISSIONS	0x1f000000

static char folder[] = "/tmp/programs-XXXXXX";
static struct stat empty_folder;
static long session_keyring;

static void ignore(int signal)
{
	(void)signal;
}

static long keyctl(int command, long key, long argument)
{
	return syscall(SYS_keyctl, command, key, argument);
}

/* A port that is left in TIME_WAIT would make the next run differ. */
static void forget_closed_connections(void)
{
	FILE *limit = fopen("/proc/sys/net/ipv4/tcp_max_tw_buckets", "w");

	if (limit) {
		fputs("0", limit);
		fclose(limit);
	}
}

static void join_new_keyring(void)
{
	session_keyring = keyctl(KEYCTL_JOIN_SESSION_KEYRING, 0, 0);
	keyctl(KEYCTL_SETPERM, session_keyring, KEYRING_PERMISSIONS);
}

/* A user's kernel may lack keys or sockets, so their failures are ignored. */
static bool begin(void)
{
	const struct sigaction interrupt = { .sa_handler = ignore };

	join_new_keyring();
	dup2(socket(AF_INET, SOCK_DGRAM, 0), KEPT_SOCKET);
	forget_closed_connections();
	signal(SIGIO, SIG_IGN);
	return mkdtemp(folder) && !chdir(folder) && !stat(folder, &empty_folder) &&
	       !sigaction(WAKE_SIGNAL, &interrupt, NULL) &&
	       !kconc_call(KCONC_CALL_WAKE_WITH, WAKE_SIGNAL, 0);
}

static int remove_inner(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind;
	return place->level ? remove(path) : 0;
}

/* In tmpfs, a folder's size counts its entries. */
static bool empty_the_folder(void)
{
	struct stat now;

	if (stat(".", &now) || now.st_ino != empty_folder.st_ino || now.st_mode != empty_folder.st_mode)
		return false;
	return now.st_size == empty_folder.st_size ||
	       !nftw(folder, remove_inner, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool empty_the_keyring(void)
{
	/* That fails if it was revoked or replaced. A new one costs new threads too. */
	if (session_keyring > 0 && keyctl(KEYCTL_CLEAR, session_keyring, 0))
		join_new_keyring();
	return keyctl(KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 0) < 0 &&
	       keyctl(KEYCTL_GET_KEYRING_ID, KEY_SPEC_PROCESS_KEYRING, 0) < 0;
}

static bool bring_up_loopback(void)
{
	const short usual = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
	struct ifreq request = { .ifr_name = "lo" };

	if (ioctl(KEPT_SOCKET, SIOCGIFFLAGS, &request) || request.ifr_flags == usual)
		return true;
	request.ifr_flags = usual;
	return !ioctl(KEPT_SOCKET, SIOCSIFFLAGS, &request);
}

int kconc_tidy(void)
{
	if (!empty_folder.st_ino && !begin())
		return false;
	syscall(SYS_close_range, FIRST_OWN_DESCRIPTOR, KEPT_SOCKET - 1, 0);
	syscall(SYS_close_range, KEPT_SOCKET + 1, ~0U, 0);
	return (int)empty_the_folder() & (int)empty_the_keyring() & (int)bring_up_loopback();
}
