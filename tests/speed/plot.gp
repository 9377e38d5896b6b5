# gnuplot -c tests/speed/plot.gp FIGURES.csv docs/speed.png
set terminal pngcairo size 1100,480 font "sans,10"
set output ARG2
set datafile separator comma
kinds = "string counter bitmap hyperloglog list set int-set hash int-hash ttl-hash zset lex-zset geo stream"
interfaces = "socket multi lua"
colours = "#500072b2 #50d55e00 #50009e73"
place(kind) = sum [i = 1:words(kinds)] (word(kinds, i) eq kind ? i : 0)

set title "Each dot is one command on one size of value. Those over 32x are drawn at 32x"
set ylabel "The better peer's CPU time over Shrike's"
set logscale y 2
set format y "%gx"
set yrange [0.25:32]
set xrange [0.4:words(kinds) + 0.6]
set xtics () scale 0
set for [i = 1:words(kinds)] xtics add (word(kinds, i) i)
set key bottom right horizontal
set border 3
set ytics nomirror
plot 1 notitle lc "black", 2 notitle lc "gray40" dt 2, \
    for [i = 1:3] ARG1 using (place(strcol("kind")) + (i - 2) * 0.28 + (rand(0) - 0.5) * 0.2): \
        (strcol("via") eq word(interfaces, i) ? (r = column("ratio"), r > 32 ? 32 : r) : NaN) \
        title word(interfaces, i) with points pt 7 ps 0.6 lc rgb word(colours, i)
