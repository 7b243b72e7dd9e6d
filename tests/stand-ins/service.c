/* A Windows service that notes each start in a file beside it, and does nothing until it is stopped.
   With the argument `abrupt` it then exits before it answers, and with `slow` it seems to run on for a second. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

static SERVICE_STATUS_HANDLE handle;
static HANDLE asked;
static const char *manner = "";

static void report(DWORD state) {
    SERVICE_STATUS status = {SERVICE_WIN32_OWN_PROCESS, state, SERVICE_ACCEPT_STOP};
    SetServiceStatus(handle, &status);
}

static void WINAPI control(DWORD code) {
    if (code != SERVICE_CONTROL_STOP) return;
    if (strcmp(manner, "slow")) report(SERVICE_STOPPED);
    if (!strcmp(manner, "abrupt")) TerminateProcess(GetCurrentProcess(), 0);
    SetEvent(asked);
}

static void WINAPI run(DWORD count, char **words) {
    handle = RegisterServiceCtrlHandlerA(words[0], control);
    report(SERVICE_RUNNING);
    WaitForSingleObject(asked, INFINITE);
    if (strcmp(manner, "slow")) return;
    Sleep(1000);
    report(SERVICE_STOPPED);
}

int main(int count, char **words) {
    SERVICE_TABLE_ENTRYA table[] = {{"", run}, {NULL, NULL}};
    char path[MAX_PATH];
    FILE *starts;

    if (count > 1) manner = words[1];
    snprintf(path, sizeof path, "%s.starts", words[0]);
    starts = fopen(path, "a");
    fprintf(starts, "[%s]", manner);
    fclose(starts);
    asked = CreateEventA(NULL, TRUE, FALSE, NULL);
    return !StartServiceCtrlDispatcherA(table);
}
