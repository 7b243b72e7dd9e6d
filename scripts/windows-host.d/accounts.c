/* Stands in for netapi32.dll, since Wine's forgets accounts when a process ends. Written from Microsoft's reference.
   A user is a key whose values are named after information levels, and a group is a key with a value for each member. */
#include <windows.h>
#include <lm.h>
#include <wchar.h>

#define USERS L"SOFTWARE\\Accounts\\Users"
#define GROUPS L"SOFTWARE\\Accounts\\Groups"
enum { LONGEST = 300, MOST = 64 };

static HKEY find(const WCHAR *kind, const WCHAR *name) {
    HKEY all, one = NULL;
    RegCreateKeyW(HKEY_LOCAL_MACHINE, kind, &all);
    return !name ? all : RegOpenKeyW(all, name, &one) ? NULL : one;
}

static WCHAR *get(HKEY key, const WCHAR *name) {
    WCHAR *text = calloc(LONGEST, sizeof *text);
    DWORD size = LONGEST * sizeof *text;
    RegQueryValueExW(key, name, NULL, NULL, (BYTE *)text, &size);
    return text;
}

static DWORD set(HKEY key, const WCHAR *name, const WCHAR *text) {
    return RegSetValueExW(key, name, 0, REG_SZ, (const BYTE *)text, (wcslen(text) + 1) * sizeof *text);
}

static BOOL has(HKEY key, const WCHAR *name) { return !RegQueryValueExW(key, name, NULL, NULL, NULL, NULL); }

static DWORD add(const WCHAR *kind, const WCHAR *name) {
    HKEY key;
    if (find(USERS, name)) return NERR_UserExists;
    return find(GROUPS, name) ? NERR_GroupExists : RegCreateKeyW(find(kind, NULL), name, &key);
}

/* The names of one kind of account, or of the groups that have `member`. */
static DWORD list(const WCHAR *kind, const WCHAR *member, BYTE **buffer, DWORD *count, DWORD *total) {
    WCHAR **names = calloc(MOST, sizeof *names), name[LONGEST];
    *count = 0;
    for (DWORD at = 0; at < MOST && !RegEnumKeyW(find(kind, NULL), at, name, LONGEST); at++)
        if (!member || has(find(kind, name), member)) names[(*count)++] = _wcsdup(name);
    *buffer = (BYTE *)names, *total = *count;
    return NERR_Success;
}

DWORD WINAPI NetApiBufferFree(void *buffer) { return free(buffer), NERR_Success; }

DWORD WINAPI NetGetJoinInformation(LPCWSTR server, LPWSTR *name, PNETSETUP_JOIN_STATUS kind) {
    *name = _wcsdup(L"WORKGROUP"), *kind = NetSetupWorkgroupName;
    return NERR_Success;
}

DWORD WINAPI NetUserAdd(LPCWSTR server, DWORD level, BYTE *record, DWORD *bad) {
    USER_INFO_1 *user = (USER_INFO_1 *)record;
    if (level != 1) return ERROR_INVALID_LEVEL;
    if (user->usri1_priv != USER_PRIV_USER || !(user->usri1_flags & UF_SCRIPT)) return ERROR_INVALID_PARAMETER;
    DWORD refusal = add(USERS, user->usri1_name);
    return refusal ? refusal : set(find(USERS, user->usri1_name), L"0", user->usri1_name);
}

DWORD WINAPI NetUserDel(LPCWSTR server, LPCWSTR name) {
    WCHAR group[LONGEST];
    for (DWORD at = 0; !RegEnumKeyW(find(GROUPS, NULL), at, group, LONGEST); at++) RegDeleteValueW(find(GROUPS, group), name);
    return RegDeleteKeyW(find(USERS, NULL), name) ? NERR_UserNotFound : NERR_Success;
}

DWORD WINAPI NetUserGetInfo(LPCWSTR server, LPCWSTR name, DWORD level, BYTE **buffer) {
    HKEY key = find(USERS, name);
    if (level != 3 || !key) return key ? ERROR_INVALID_LEVEL : NERR_UserNotFound;
    USER_INFO_3 *user = calloc(1, sizeof *user);
    user->usri3_name = get(key, L"0"), user->usri3_home_dir = get(key, L"1006"), user->usri3_comment = get(key, L"1007");
    user->usri3_script_path = get(key, L"1009"), user->usri3_full_name = get(key, L"1011");
    user->usri3_profile = get(key, L"1052"), user->usri3_home_dir_drive = get(key, L"1053");
    *buffer = (BYTE *)user;
    return NERR_Success;
}

DWORD WINAPI NetUserSetInfo(LPCWSTR server, LPCWSTR name, DWORD level, BYTE *record, DWORD *bad) {
    WCHAR number[12];
    if (!wcsstr(L"1003 1006 1007 1009 1011 1052 1053", _itow(level, number, 10))) return ERROR_INVALID_LEVEL;
    return find(USERS, name) ? set(find(USERS, name), number, *(WCHAR **)record) : NERR_UserNotFound;
}

DWORD WINAPI NetUserEnum(LPCWSTR server, DWORD level, DWORD filter, BYTE **buffer, DWORD most, DWORD *count, DWORD *total,
                         DWORD *resume) {
    return level ? ERROR_INVALID_LEVEL : list(USERS, NULL, buffer, count, total);
}

DWORD WINAPI NetUserGetLocalGroups(LPCWSTR server, LPCWSTR name, DWORD level, DWORD flags, BYTE **buffer, DWORD most,
                                   DWORD *count, DWORD *total) {
    return level ? ERROR_INVALID_LEVEL : find(USERS, name) ? list(GROUPS, name, buffer, count, total) : NERR_UserNotFound;
}

DWORD WINAPI NetLocalGroupEnum(LPCWSTR server, DWORD level, BYTE **buffer, DWORD most, DWORD *count, DWORD *total,
                               DWORD_PTR *resume) {
    return level ? ERROR_INVALID_LEVEL : list(GROUPS, NULL, buffer, count, total);
}

DWORD WINAPI NetLocalGroupAdd(LPCWSTR server, DWORD level, BYTE *record, DWORD *bad) {
    return level ? ERROR_INVALID_LEVEL : add(GROUPS, *(WCHAR **)record);
}

DWORD WINAPI NetLocalGroupDel(LPCWSTR server, LPCWSTR name) {
    return RegDeleteKeyW(find(GROUPS, NULL), name) ? NERR_GroupNotFound : NERR_Success;
}

DWORD WINAPI NetLocalGroupGetMembers(LPCWSTR server, LPCWSTR name, DWORD level, BYTE **buffer, DWORD most, DWORD *count,
                                     DWORD *total, DWORD_PTR *resume) {
    HKEY group = find(GROUPS, name);
    if (level != 3 || !group) return group ? ERROR_INVALID_LEVEL : NERR_GroupNotFound;
    WCHAR **names = calloc(MOST, sizeof *names), member[LONGEST];
    DWORD size = LONGEST;
    for (*count = 0; *count < MOST && !RegEnumValueW(group, *count, member, &size, NULL, NULL, NULL, NULL); size = LONGEST)
        names[(*count)++] = get(group, member);
    *buffer = (BYTE *)names, *total = *count;
    return NERR_Success;
}

/* A member's name, without the machine's. */
static const WCHAR *bare(BYTE *record) {
    const WCHAR *name = *(WCHAR **)record, *slash = wcschr(name, L'\\');
    return slash ? slash + 1 : name;
}

DWORD WINAPI NetLocalGroupAddMembers(LPCWSTR server, LPCWSTR name, DWORD level, BYTE *record, DWORD count) {
    HKEY group = find(GROUPS, name), user = find(USERS, bare(record));
    WCHAR whole[2 * LONGEST];
    if (level != 3 || count != 1) return ERROR_INVALID_LEVEL;
    if (!group || !user) return group ? ERROR_NO_SUCH_MEMBER : NERR_GroupNotFound;
    if (has(group, bare(record))) return ERROR_MEMBER_IN_ALIAS;
    return set(group, bare(record), wcscat(wcscat(wcscpy(whole, _wgetenv(L"COMPUTERNAME")), L"\\"), get(user, L"0")));
}

DWORD WINAPI NetLocalGroupDelMembers(LPCWSTR server, LPCWSTR name, DWORD level, BYTE *record, DWORD count) {
    if (level != 3 || count != 1) return ERROR_INVALID_LEVEL;
    if (!find(GROUPS, name)) return NERR_GroupNotFound;
    return RegDeleteValueW(find(GROUPS, name), bare(record)) ? ERROR_MEMBER_NOT_IN_ALIAS : NERR_Success;
}
