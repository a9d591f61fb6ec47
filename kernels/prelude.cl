// Stand-ins for data: a hash of an element's place, and a work-item's data-dependent index.
uint scramble(uint number)
{
    number *= 0x9E3779B1u;
    number = (number ^ (number >> 15)) * 0x85EBCA6Bu;
    return number ^ (number >> 13);
}

int pick(uint seed, uint extent, uint draw)
{
    return (int)mul_hi(seed * ((draw * 2u + 1u) * 0x9E3779B1u), extent);
}
