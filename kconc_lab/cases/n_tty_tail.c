// One thread reads from a raw terminal whose input is full, while another types more.
#define _GNU_SOURCE
#include <kconc.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

// The ring has 4096 bytes, and keeps one of them free.
#define CAPACITY 4095

static int master, terminal;

void setup(void)
{
	static char input[CAPACITY];
	struct termios modes;
	int waiting;

	master = posix_openpt(O_RDWR | O_NOCTTY);
	KCONC_ASSERT(unlockpt(master) == 0);
	terminal = open(ptsname(master), O_RDWR | O_NOCTTY | O_NONBLOCK);
	KCONC_ASSERT(tcgetattr(terminal, &modes) == 0);
	cfmakeraw(&modes);
	KCONC_ASSERT(tcsetattr(terminal, TCSANOW, &modes) == 0);
	memset(input, 'o', sizeof(input));
	KCONC_ASSERT(write(master, input, sizeof(input)) == sizeof(input));
	// A worker moves it into the ring.
	while (ioctl(terminal, FIONREAD, &waiting) == 0 && waiting < CAPACITY)
		usleep(100);
}

void thread0(void)
{
	char oldest[2];

	KCONC_ASSERT(read(terminal, oldest, sizeof(oldest)) == sizeof(oldest));
	KCONC_ASSERT(oldest[0] == 'o');
}

// The second byte goes where the oldest was. With no room, both are dropped.
void thread1(void)
{
	KCONC_ASSERT(ioctl(terminal, TIOCSTI, "n") == 0);
	KCONC_ASSERT(ioctl(terminal, TIOCSTI, "n") == 0);
}

void teardown(void)
{
	close(terminal);
	close(master);
}
