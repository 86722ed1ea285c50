// A plain CUDA copy of 1 GiB, from and into ordinary host memory.
#include "bench.cuh"

using namespace bench;

int main() {
  warm_up();
  const u64 words = 1 << 27;
  std::vector<u64> sent(words, 5), received(words);
  u64 *data = allocate<u64>(words);
  auto copy = [&](void *to, const void *from) {
    Work work = [&] { MUST(cudaMemcpyAsync(to, from, 8 * words, cudaMemcpyDefault, get_stream())); };
    return median_us(work, get_stream(), 5);
  };
  double upload_us = copy(data, sent.data()), download_us = copy(received.data(), data);
  printf("upload %.1f download %.1f %s\n", upload_us, download_us, verdict(sent == received));
  return exit_status;
}
