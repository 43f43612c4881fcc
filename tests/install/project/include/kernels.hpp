#pragma once

// The last of `count` numbers that were counted up and doubled.
int last_doubled(int count);
