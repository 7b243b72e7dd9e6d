/* Passes its input on unchanged. Wine's `type` and `more` convert it. */
#include <windows.h>

int main(void) {
    char piece[4096];
    DWORD size;
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), piece, sizeof piece, &size, NULL) && size)
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), piece, size, &size, NULL);
    return 0;
}
