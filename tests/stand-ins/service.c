/* A Windows service that does nothing until it is stopped. */
#include <windows.h>

static SERVICE_STATUS_HANDLE handle;

static void report(DWORD state) {
    SERVICE_STATUS status = {SERVICE_WIN32_OWN_PROCESS, state, SERVICE_ACCEPT_STOP};
    SetServiceStatus(handle, &status);
}

static void WINAPI control(DWORD code) {
    if (code == SERVICE_CONTROL_STOP) report(SERVICE_STOPPED);
}

static void WINAPI run(DWORD count, char **words) {
    handle = RegisterServiceCtrlHandlerA(words[0], control);
    report(SERVICE_RUNNING);
}

int main(void) {
    SERVICE_TABLE_ENTRYA table[] = {{"", run}, {NULL, NULL}};
    return !StartServiceCtrlDispatcherA(table);
}
