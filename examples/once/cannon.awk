# Prints how far a shot flies, in metres. Usage: awk -f cannon.awk DEGREES KILOGRAMS iron|stone
BEGIN {
    pi = atan2(0, -1); angle = ARGV[1] * pi / 180; mass = ARGV[2]
    radius = (3 * mass / (4 * pi * (ARGV[3] == "iron" ? 7800 : 2600))) ^ (1 / 3)
    drag = 0.5 * 1.2 * 0.47 * pi * radius ^ 2 / mass
    speed = sqrt(2 * 100000 / mass) # the charge gives every ball 100 kJ
    print "muzzle speed:", speed, "m/s"

    vx = speed * cos(angle); vy = speed * sin(angle); dt = 0.02
    do {
        slowing = drag * sqrt(vx ^ 2 + vy ^ 2)
        vx -= slowing * vx * dt; vy -= (slowing * vy + 9.81) * dt
        x += vx * dt; y += vy * dt
    } while (y > 0)
    print x - y * vx / vy
}
