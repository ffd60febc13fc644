/* computenetwork.dll and vmcompute.dll, which keep the documents that they are given, and the
 * two functions of iphlpapi.dll that wine lacks. No packet is affected. */
#include "state.h"
#include <computenetwork.h>
#include <iphlpapi.h>

static HRESULT give(PCWSTR text, PWSTR *to) {
	*to = wcscpy(CoTaskMemAlloc(2 * wcslen(text) + 2), text);
	return S_OK;
}

/* plain writes a GUID without its braces. */
static PWSTR plain(REFGUID id, PWSTR text) {
	WCHAR braced[40];
	StringFromGUID2(id, braced, 40);
	swprintf(text, 40, L"%.36ls", braced + 1);
	return text;
}

HRESULT WINAPI HcnEnumerateNetworks(PCWSTR query, PWSTR *networks, PWSTR *error) {
	WCHAR list[MOST] = L"[";
	WIN32_FIND_DATAW found;
	HANDLE search = FindFirstFileW(L"C:\\standin\\network.*", &found);
	for (BOOL more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &found))
		swprintf(list + wcslen(list), 50, L"%ls\"%ls\"", list[1] ? L"," : L"", wcschr(found.cFileName, '.') + 1);
	FindClose(search);
	return give(wcscat(list, L"]"), networks);
}

HRESULT WINAPI HcnOpenNetwork(REFGUID id, PHCN_NETWORK network, PWSTR *error) {
	*network = plain(id, CoTaskMemAlloc(80));
	return S_OK;
}

HRESULT WINAPI HcnCreateNetwork(REFGUID wanted, PCWSTR settings, PHCN_NETWORK network, PWSTR *error) {
	WCHAR text[MOST];
	GUID id;
	CoCreateGuid(&id);
	HcnOpenNetwork(&id, network, error);
	swprintf(text, MOST, L"{\"ID\":\"%ls\",%ls", *network, settings + 1);
	return save(L"network", *network, text) ? S_OK : E_FAIL;
}

HRESULT WINAPI HcnQueryNetworkProperties(HCN_NETWORK network, PCWSTR query, PWSTR *properties, PWSTR *error) {
	WCHAR text[MOST];
	return load(L"network", network, text) ? give(text, properties) : HRESULT_FROM_WIN32(ERROR_NOT_FOUND);
}

HRESULT WINAPI HcnCloseNetwork(HCN_NETWORK network) { return CoTaskMemFree(network), S_OK; }

HRESULT WINAPI HcnDeleteNetwork(REFGUID id, PWSTR *error) {
	WCHAR name[40];
	return forget(L"network", plain(id, name)) ? S_OK : HRESULT_FROM_WIN32(ERROR_NOT_FOUND);
}

HRESULT WINAPI HcnEnumerateLoadBalancers(PCWSTR query, PWSTR *balancers, PWSTR *error) { return give(L"[]", balancers); }

/* The test gives the machine the address of an endpoint that is attached. */
HRESULT WINAPI HNSCall(PCWSTR method, PCWSTR path, PCWSTR request, PWSTR *response) {
	WCHAR text[MOST];
	if (!wcscmp(method, L"GET") && !wcscmp(path, L"/endpoints/")) return give(L"{\"Success\":true,\"Output\":[]}", response);
	if (!wcscmp(method, L"POST") && !wcscmp(path, L"/endpoints/") && save(L"endpoint", L"made", request))
		return give(L"{\"Success\":true,\"Output\":{\"ID\":\"made\"}}", response);
	if (!wcscmp(path, L"/endpoints/made/attach") && wcsstr(request, L"\"Host\"") && load(L"endpoint", L"made", text) && save(L"endpoint", L"attached", text))
		return give(L"{\"Success\":true}", response);
	return give(L"{\"Success\":false,\"Error\":\"the stand-in for HNS does not know this request\"}", response);
}

static PCWSTR forwarding(PMIB_IPINTERFACE_ROW row, PWSTR name) {
	swprintf(name, 40, L"forwarding %lu", row->InterfaceIndex);
	return name;
}

NETIO_STATUS NETIOAPI_API_ GetIpInterfaceEntry(PMIB_IPINTERFACE_ROW row) {
	WCHAR name[40];
	row->SitePrefixLength = 64;
	row->ForwardingEnabled = marked(forwarding(row, name));
	return row->Family == AF_INET ? NO_ERROR : ERROR_INVALID_PARAMETER;
}

NETIO_STATUS NETIOAPI_API_ SetIpInterfaceEntry(PMIB_IPINTERFACE_ROW row) {
	WCHAR name[40];
	if (row->SitePrefixLength) return ERROR_INVALID_PARAMETER;
	if (row->ForwardingEnabled) mark(forwarding(row, name));
	return NO_ERROR;
}
