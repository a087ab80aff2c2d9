/* What Microsoft's C library gives a Rust program beyond ucrtbase.dll, for tests under Wine. */
#include <windows.h>

#define PLACED(section_name) __attribute__((used, section(section_name)))
typedef void (*Initializer)(void);

/* The linker orders the sections of one name by what follows the dollar sign. So these pairs
   enclose the thread-local data, its callbacks and the initializers of all other objects. */
PLACED(".tls") char first_local = 0;
PLACED(".tls$ZZZ") char last_local = 0;
PLACED(".CRT$XLA") const PIMAGE_TLS_CALLBACK first_callback = NULL;
PLACED(".CRT$XLZ") const PIMAGE_TLS_CALLBACK last_callback = NULL;
PLACED(".CRT$XCA") const Initializer first_initializer = NULL;
PLACED(".CRT$XCZ") const Initializer last_initializer = NULL;

DWORD _tls_index;
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&first_local,
    .EndAddressOfRawData = (ULONG_PTR)&last_local,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&first_callback + 1),
    .Characteristics = IMAGE_SCN_ALIGN_64BYTES,
};

/* Compiled code names these, and never looks into them: a mark for floats, and the table of C++'s
   `type_info`, which a panic's payload points to. */
int _fltused;
void *const type_info_table __asm__("\"??_7type_info@@6B@\"") = NULL;

/* The probe of a large stack frame. gcc's library has it under another name. */
__asm__(".globl __chkstk; .text; __chkstk: jmp ___chkstk_ms");

/* Rust asks the system for its arguments. */
int main(int count, char **arguments);
void _initterm(const Initializer *first, const Initializer *last);

void mainCRTStartup(void) {
    _initterm(&first_initializer, &last_initializer);
    ExitProcess(main(0, NULL));
}
