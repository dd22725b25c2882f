#include "sql/sandbox/confine.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "sql/sandbox/child.h"

namespace streammill::sql {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#else
#error "Name this processor for the filter of system calls."
#endif

std::vector<std::uint32_t> allowed_calls() {
  return {
#ifdef SYS_poll
      SYS_poll,
#endif
#ifdef __NR_rseq
      __NR_rseq,  // This and the next are for a thread that is still starting.
#endif
      SYS_set_robust_list,
      SYS_brk,
      SYS_clock_gettime,
      SYS_clock_nanosleep,
      SYS_close,
      SYS_exit,
      SYS_exit_group,
      SYS_futex,
      SYS_getcpu,
      SYS_getpid,
      SYS_getppid,
      SYS_getrandom,
      SYS_gettid,
      SYS_gettimeofday,
      SYS_madvise,
      SYS_mmap,
      SYS_mprotect,
      SYS_mremap,
      SYS_munmap,
      SYS_nanosleep,
      SYS_ppoll,
      SYS_read,
      SYS_recvmsg,
      SYS_restart_syscall,
      SYS_rt_sigprocmask,
      SYS_rt_sigreturn,
      SYS_sched_getaffinity,
      SYS_sched_yield,
      SYS_sendmsg,
      SYS_sysinfo,
  };
}

void close_inherited() {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  for (const int number : numbers) {
    if (number > STDERR_FILENO) close(number);
  }
}

/// The kernel's own parent-death signal would come when the thread that started us ends.
void await_death_of(pid_t parent) {
  pollfd socket{.fd = STDIN_FILENO, .events = POLLRDHUP};
  // The socket alone would not do, as a fork of the parent holds it too.
  while (getppid() == parent && poll(&socket, 1, 250) <= 0) {
  }
  _exit(0);
}

/// What RLIMIT_DATA counts, so far.
std::size_t data_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmData:") {
  }
  std::size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * kibibyte;
}

/// DuckDB does not check the memory that it gets for Arrow's buffers, and writes through null. Any
/// other fault comes again when this returns, and is then not handled.
void on_fault(int /*signal*/) {
  if (errno == ENOMEM) _exit(out_of_memory_code);
}

}  // namespace

void forbid_core_dumps() {
  rlimit core{};
  getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = 0;
  setrlimit(RLIMIT_CORE, &core);
  std::ofstream("/proc/self/coredump_filter") << "0";
}

void leave_parent(pid_t parent) {
  forbid_core_dumps();
  close_inherited();
  std::filesystem::current_path("/");
  // If the machine runs out, a query should go before the windows do.
  std::ofstream("/proc/self/oom_score_adj") << "1000";
  std::thread(await_death_of, parent).detach();
}

void cap_memory(std::size_t bytes) {
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  data.rlim_cur = data.rlim_max = std::min<rlim_t>(data.rlim_cur, data_bytes() + bytes);
  if (setrlimit(RLIMIT_DATA, &data) != 0) throw Error(ErrorCode::internal, "cannot limit memory.");
  struct sigaction action{};
  action.sa_handler = on_fault;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

bool drop_system_calls() {
  constexpr sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  std::vector<sock_filter> steps{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0),
      refuse,
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
  };
  for (const std::uint32_t call : allowed_calls()) {
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  steps.push_back(refuse);
  const sock_fprog filter{.len = static_cast<std::uint16_t>(steps.size()), .filter = steps.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0;
}

}  // namespace streammill::sql
