# shellcheck shell=sh
# Scores how far each number is from its place in the list. It uses whole numbers only, so that every
# shell agrees. About one candidate in eleven fails. With an argument, the seed adds noise.
set -f
noisy=$#
while read -r request; do
    id=${request#*'"id":'} seed=${request#*'"seed":'} values=${request#*'"parameters":{'}
    id=${id%%[!0-9]*} seed=${seed%%[!0-9]*} values=${values%%\}*}
    sum=0 place=0
    IFS=',:[]'
    for value in $values; do
        case $value in
            [0-9]*) place=$((place + 1)) sum=$((sum + (${value%%.*} - place) * (${value%%.*} - place))) ;;
            '"fast"') sum=$((sum + 5)) ;;
        esac
    done
    if [ $((sum % 11)) = 7 ]; then
        echo "{\"id\":$id,\"error\":\"no score for $sum\"}"
    else
        score=$((sum + noisy * ((seed + sum) % 9)))
        echo "{\"id\":$id,\"score\":$score,\"violation\":$((sum % 13 == 5)),\"metrics\":{\"odd\":$((sum % 2))}}"
    fi
done
