usual
minidfs -put a.txt /books
printf 'north\t7\nnorth\t12\n' | minidfs -put - /readings
