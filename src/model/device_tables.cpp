#include "model/device.hpp"

namespace warpfit {
namespace {

constexpr int k = 1024;

// clang-format off
constexpr auto architecture_table = std::to_array<Architecture>({
    //                    per SM       registers                       shared memory
    // cc family        warps blocks   SM       block  thread  files   SM       block   barriers
    { 20, "Fermi",        48,  8,      32 * k,  32 * k,  63,   2,      48 * k,  48 * k,  0},
    { 21, "Fermi",        48,  8,      32 * k,  32 * k,  63,   2,      48 * k,  48 * k,  0},
    { 30, "Kepler",       64, 16,      64 * k,  64 * k,  63,   4,      48 * k,  48 * k,  0},
    { 32, "Kepler",       64, 16,      64 * k,  32 * k, 255,   4,      48 * k,  48 * k,  0},
    { 35, "Kepler",       64, 16,      64 * k,  64 * k, 255,   4,      48 * k,  48 * k,  0},
    { 37, "Kepler",       64, 16,     128 * k,  64 * k, 255,   4,     112 * k,  48 * k,  0},
    { 50, "Maxwell",      64, 32,      64 * k,  64 * k, 255,   4,      64 * k,  48 * k,  0},
    { 52, "Maxwell",      64, 32,      64 * k,  64 * k, 255,   4,      96 * k,  48 * k,  0},
    { 53, "Maxwell",      64, 32,      64 * k,  32 * k, 255,   4,      64 * k,  48 * k,  0},
    { 60, "Pascal",       64, 32,      64 * k,  64 * k, 255,   2,      64 * k,  48 * k,  0},
    { 61, "Pascal",       64, 32,      64 * k,  64 * k, 255,   4,      96 * k,  48 * k,  0},
    { 62, "Pascal",       64, 32,      64 * k,  32 * k, 255,   4,      64 * k,  48 * k,  0},
    { 70, "Volta",        64, 32,      64 * k,  64 * k, 255,   4,      96 * k,  96 * k,  0},
    { 72, "Volta",        64, 32,      64 * k,  64 * k, 255,   4,      96 * k,  96 * k,  0},
    { 75, "Turing",       32, 16,      64 * k,  64 * k, 255,   4,      64 * k,  64 * k,  0},
    { 80, "Ampere",       64, 32,      64 * k,  64 * k, 255,   4,     164 * k, 163 * k,  0},
    { 86, "Ampere",       48, 16,      64 * k,  64 * k, 255,   4,     100 * k,  99 * k,  0},
    { 87, "Ampere",       48, 16,      64 * k,  64 * k, 255,   4,     164 * k, 163 * k,  0},
    { 88, "Ampere",       48, 16,      64 * k,  64 * k, 255,   4,     100 * k,  99 * k,  0},
    { 89, "Ada",          48, 24,      64 * k,  64 * k, 255,   4,     100 * k,  99 * k,  0},
    { 90, "Hopper",       64, 32,      64 * k,  64 * k, 255,   4,     228 * k, 227 * k, 64},
    {100, "Blackwell",    64, 32,      64 * k,  64 * k, 255,   4,     228 * k, 227 * k, 64},
    {101, "Blackwell",    48, 24,      64 * k,  64 * k, 255,   4,     228 * k, 227 * k, 24},
    {103, "Blackwell",    64, 32,      64 * k,  64 * k, 255,   4,     228 * k, 227 * k, 64},
    {110, "Blackwell",    48, 24,      64 * k,  64 * k, 255,   4,     228 * k, 227 * k, 24},
    {120, "Blackwell",    48, 24,      64 * k,  64 * k, 255,   4,     100 * k,  99 * k, 24},
    {121, "Blackwell",    48, 24,      64 * k,  64 * k, 255,   4,     100 * k,  99 * k, 24},
});

constexpr auto card_table = std::to_array<Card>({
    // key         name                    cc  SMs  GB/s
    {"m2050",     "Tesla M2050",           20,  14,  148},
    {"gtx480",    "GeForce GTX 480",       20,  15,  177},
    {"gtx580",    "GeForce GTX 580",       20,  16,  192},
    {"gtx680",    "GeForce GTX 680",       30,   8,  192},
    {"k20",       "Tesla K20",             35,  13,  208},
    {"k40",       "Tesla K40",             35,  15,  288},
    {"k80",       "Tesla K80 (one GPU)",   37,  13,  240},
    {"gtx750ti",  "GeForce GTX 750 Ti",    50,   5,   86},
    {"gtx970",    "GeForce GTX 970",       52,  13,  224},
    {"gtx980",    "GeForce GTX 980",       52,  16,  224},
    {"p100",      "Tesla P100",            60,  56,  732},
    {"gtx1080",   "GeForce GTX 1080",      61,  20,  320},
    {"gtx1080ti", "GeForce GTX 1080 Ti",   61,  28,  484},
    {"v100",      "Tesla V100",            70,  80,  900},
    {"t4",        "Tesla T4",              75,  40,  320},
    {"rtx2080ti", "GeForce RTX 2080 Ti",   75,  68,  616},
    {"a100",      "A100 SXM 80GB",         80, 108, 2039},
    {"a10",       "A10",                   86,  72,  600},
    {"a40",       "A40",                   86,  84,  696},
    {"rtx3060",   "GeForce RTX 3060",      86,  28,  360},
    {"rtx3080",   "GeForce RTX 3080",      86,  68,  760},
    {"rtx3090",   "GeForce RTX 3090",      86,  82,  936},
    {"l4",        "L4",                    89,  58,  300},
    {"l40s",      "L40S",                  89, 142,  864},
    {"rtx4070",   "GeForce RTX 4070",      89,  46,  504},
    {"rtx4080",   "GeForce RTX 4080",      89,  76,  717},
    {"rtx4090",   "GeForce RTX 4090",      89, 128, 1008},
    {"h100",      "H100 SXM",              90, 132, 3352},
    {"h100pcie",  "H100 PCIe",             90, 114, 2000},
    {"h200",      "H200 SXM",              90, 132, 4800},
    {"b200",      "B200",                 100, 148, 8000},
    {"rtx5080",   "GeForce RTX 5080",     120,  84,  960},
    {"rtx5090",   "GeForce RTX 5090",     120, 170, 1792},
});
// clang-format on

}  // namespace

std::span<const Architecture> architectures() { return architecture_table; }

std::span<const Card> cards() { return card_table; }

}  // namespace warpfit
